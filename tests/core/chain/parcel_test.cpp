#include "core/parcel/parcel.hpp"

#include <zstd.h>

#include <cerrno>
#include <random>

#include "core/chain/fixture.hpp"
#include "core/entry/draft.hpp"

namespace hotstart::test {
namespace {

using parcel::Codec;
using parcel::ParcelHeader;

class Parcel : public ChainTest {
 protected:
  [[nodiscard]] entry::BlobPtr blob_of(const std::string& content) const {
    const Files files{{"out", content}};
    return entry::Draft(key, files, {}, 1s).to_memory();
  }

  static std::string wrapped(const entry::BlobPtr& blob, Codec codec = Codec::zstd) {
    return std::string(parcel::wrap(*blob, codec, {}, {}).view());
  }

  [[nodiscard]] entry::BlobPtr unwrapped(std::string_view parcel, std::size_t piece = 4099) const {
    const parcel::Trust anyone;
    const entry::Spool::Place in_memory;
    parcel::Unwrapper unwrapper(key.digest(), anyone, 64 << 20, in_memory);
    for (std::size_t done = 0; done < parcel.size(); done += piece) {
      unwrapper.feed(parcel.substr(done, piece));
    }
    return std::move(unwrapper).finish();
  }

  [[nodiscard]] std::string refusal(std::string_view parcel) const {
    return message_of<wire::Malformed>([&] { std::ignore = unwrapped(parcel); });
  }

  /// A parcel of zeros, which says that they are `stated_size` bytes.
  [[nodiscard]] std::string bomb(std::size_t real_size, std::uint64_t stated_size) const {
    const std::string zeros(real_size, '\0');
    std::string frame(1 << 16, '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), zeros.data(), zeros.size(), 1));
    const ParcelHeader header{.codec = Codec::zstd,
                              .key = key.digest(),
                              .entry_size = stated_size,
                              .payload_size = frame.size()};
    return std::string(wire::bytes_of(header)) + frame;
  }
};

TEST_F(Parcel, ComesBackWholeInPiecesOfAnySize) {
  for (const std::string& content : {std::string(), std::string(1 << 20, 'x'), noise(300'000),
                                     noise(1000) + std::string(9000, 'x')}) {
    const auto blob = blob_of(content);
    for (const Codec codec : {Codec::none, Codec::zstd}) {
      for (const std::size_t piece : {7, 192, 1 << 30}) {
        EXPECT_TRUE(unwrapped(wrapped(blob, codec), piece)->pieces()[0] == blob->pieces()[0]);
      }
    }
  }
}

TEST_F(Parcel, IsCompressedOnlyWhereThatPays) {
  EXPECT_LT(wrapped(blob_of(std::string(1 << 20, 'x'))).size(), 1000U);
  const auto blob = blob_of(noise(1 << 20));
  EXPECT_TRUE(wrapped(blob).substr(sizeof(ParcelHeader)) == blob->pieces()[0]);
}

TEST_F(Parcel, AnyDamageIsRefusedOrGivesTheOriginal) {
  const auto blob = blob_of(noise(100) + std::string(400, 'x'));
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    const std::string whole = wrapped(blob, codec);
    std::size_t refused = 0;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      EXPECT_THROW(std::ignore = unwrapped(whole.substr(0, i)), wire::Malformed);
      std::string flipped = whole;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << (i % 8)));
      try {
        EXPECT_EQ(unwrapped(flipped)->pieces()[0], blob->pieces()[0]);
      } catch (const wire::Malformed&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, whole.size() / 2);
    EXPECT_TRUE(has(refusal(whole + 'x'), "longer than it says"));
  }
}

TEST_F(Parcel, OneOfAnotherKeyIsRefusedEvenIfItsHeaderIsRewritten) {
  std::string parcel = wrapped(blob_of("code"));
  key = numbered(1);
  EXPECT_TRUE(has(refusal(parcel), "another key"));
  parcel.replace(offsetof(ParcelHeader, key), sizeof(Digest), wire::bytes_of(key.digest()));
  EXPECT_TRUE(has(refusal(parcel), "another key"));
}

TEST_F(Parcel, ItsStatedSizeBoundsWhatIsDecompressed) {
  EXPECT_TRUE(has(refusal(bomb(16 << 20, 100'000)), "decompresses past its stated size"));
  EXPECT_TRUE(has(refusal(bomb(1000, 100'000)), "less than its stated size"));
  EXPECT_TRUE(has(refusal(bomb(1000, std::uint64_t{1} << 60)), "more than max_size"));
}

TEST_F(Parcel, ALargeOneLandsInTheDiskTierThroughOneFile) {
  const std::string content = noise(3 << 20);
  build({}, content);
  Cache cache = new_host();
  fs::create_directories(dir / "v1/tmp");
  SharedCounter temporaries;
  faults.set_rule([&](os::Call call, std::string_view path) {
    if (call == os::Call::create && has(path, "/v1/tmp/")) temporaries.add();
    return 0;
  });
  EXPECT_TRUE(cache.get(key)->text("out") == content);
  faults.heal();
  EXPECT_EQ(temporaries.value(), 1);
  EXPECT_TRUE(open().get(key)->text("out") == content);
  EXPECT_TRUE(leftovers().empty());
}

TEST_F(Parcel, ADiskThatFillsMidwayCostsNeitherTheUploadNorTheHit) {
  const std::string content = noise(3 << 20);
  SharedCounter writes;
  faults.set_rule([&](os::Call call, std::string_view /*path*/) {
    return call == os::Call::write && writes.add() % 8 == 0 ? ENOSPC : 0;
  });
  build({}, content);
  EXPECT_TRUE(build() == content);
  faults.heal();
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(leftovers().empty());
}

}  // namespace
}  // namespace hotstart::test
