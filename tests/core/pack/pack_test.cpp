#include "core/pack/pack.hpp"

#include "core/chain/fixture.hpp"
#include "remote/packed/pack_index.hpp"
#include "transfer/export.hpp"

namespace hotstart::test {
namespace {

using parcel::Codec;

class Packs : public CacheTest {
 protected:
  /// Exports `numbered(i)` for each content, from a directory of its own.
  void make_pack(const std::vector<std::string>& contents, Codec codec = Codec::none,
                 Settings settings = {}) {
    const TempDir origin;
    settings.dir = origin.path();
    Cache cache(settings);
    for (int i = 0; i < std::ssize(contents); ++i) cache.put(numbered(i), {{"out", contents[i]}});
    const transfer::Endpoints site(settings::load_config(settings),
                                   transfer::Endpoints::Use::reading);
    transfer::Progress tally;
    transfer::export_pack(site, {}, file, codec, tally);
    EXPECT_EQ(tally.counts().copied, contents.size());
  }

  [[nodiscard]] Cache reader(Settings settings = {}) const {
    settings.remote = file;
    return open(settings);
  }

  std::string why_missed(const Settings& settings = {}) {
    return std::string(reader(settings).claim(key).miss_reason());
  }

  /// In place, as an open descriptor sees it.
  void overwrite(std::size_t offset, std::string_view bytes) const {
    os::open_existing(file).write_at(offset, bytes);
  }

  void expect_hits(const std::vector<std::string>& contents, const Settings& settings = {}) {
    Cache cache = reader(settings);
    for (int i = 0; i < std::ssize(contents); ++i) {
      EXPECT_TRUE(cache.get(numbered(i)).value().text("out") == contents[i]) << i;
    }
    EXPECT_EQ(cache.claim(numbered(-1)).miss_reason(), "it has no entry");
    EXPECT_EQ(log.warnings(), std::vector<std::string>());
  }

  std::string file = temp / "kernels.hotpack";
  std::vector<std::string> mixed{"code", "", noise(70'000), std::string(3 << 20, 'x')};
  // The first test vector of RFC 8032.
  fs::path secret =
      write_file(temp / "secret",
                 "ed25519-secret:9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60");
  std::string signer = "ed25519:d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
};

TEST_F(Packs, AnUncompressedOneIsUsedInPlaceAndKeepsMembersAligned) {
  make_pack(mixed);
  expect_hits(mixed);
  EXPECT_FALSE(fs::exists(path_of(key)));
  const auto address = [&](int number) {
    return reinterpret_cast<std::uintptr_t>(reader().get(numbered(number)).value()["out"].data());
  };
  EXPECT_EQ(address(0) % 64, 0U);
  EXPECT_EQ(address(2) % 4096, 0U);
}

TEST_F(Packs, ACompressedOneIsSmallerAndItsHitsAreKeptOnDisk) {
  make_pack(mixed, Codec::zstd);
  EXPECT_LT(fs::file_size(file), 100'000U);
  expect_hits(mixed);
  EXPECT_TRUE(fs::exists(path_of(numbered(3))));
}

TEST_F(Packs, OneOnANetworkFileSystemIsNotUsedInPlace) {
  make_pack(mixed);
  faults.pretend_network();
  EXPECT_FALSE(pack::Pack(file, {}).serves_in_place());
  expect_hits(mixed);
}

TEST_F(Packs, EveryKeyOfManyIsFoundAndListed) {
  std::vector<std::string> contents(300);
  for (std::size_t i = 0; i < contents.size(); ++i) contents[i] = std::to_string(i);
  make_pack(contents);
  expect_hits(contents);
  const auto listing = pack::Pack(file, {}).list();
  EXPECT_EQ(listing.keys.size(), contents.size());
  EXPECT_EQ(listing.damaged_slots, 0U);
}

TEST_F(Packs, AnEntryOutlivesItsCacheAndThePacksReplacement) {
  make_pack({"old"});
  const Entry entry = reader().get(key).value();
  make_pack({"new"});
  EXPECT_EQ(entry.text("out"), "old");
  EXPECT_EQ(read_file(entry.path("out")), "old");
  EXPECT_EQ(reader().get(key).value().text("out"), "new");
}

TEST_F(Packs, ARejectedEntryIsCompiledAgainAndThenShadowed) {
  make_pack({"bad"});
  Cache cache = reader();
  cache.reject(key, "it does not load");
  EXPECT_EQ(cache.get_or_compile(key, compiler("good")).text("out"), "good");
  EXPECT_EQ(reader().get(key).value().text("out"), "good");
}

TEST_F(Packs, AMissingOrCutOneIsAMissWithItsReasonAndOneWarning) {
  Cache cache = reader();
  for (int i = 1; i < 4; ++i) cache.get_or_compile(numbered(i), compiler());
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], file));
  EXPECT_TRUE(has(why_missed(), "No such file"));

  make_pack({"code"});
  const std::uintmax_t whole = fs::file_size(file);
  fs::resize_file(file, whole - 1);
  EXPECT_TRUE(has(why_missed(), fmt::format("it has {} bytes instead of {}", whole - 1, whole)));
  fs::resize_file(file, 10);
  EXPECT_TRUE(has(why_missed(), "it has only 10 bytes"));
  fs::remove(file);
  fs::create_directory(file);
  EXPECT_TRUE(has(why_missed(), "not a regular file"));
}

TEST_F(Packs, OneThatIsCutWhileInUseIsAMissAndNoCrash) {
  make_pack(mixed);
  Cache cache = reader();
  EXPECT_TRUE(cache.get(key));
  fs::resize_file(file, 0);
  faults.advance_clocks(1s);
  EXPECT_TRUE(has(cache.claim(numbered(1)).miss_reason(), "cut or overwritten while in use"));
}

TEST_F(Packs, ACopyOverOneInUseCausesAtMostMissesAndChangesNothingThatIsHeld) {
  make_pack(mixed);
  const std::string whole = read_file(file);
  Cache cache = reader({.memory_size = 0});
  std::vector<Entry> held;
  held.reserve(mixed.size());
  for (int i = 0; i < std::ssize(mixed); ++i) held.push_back(cache.get(numbered(i)).value());
  const auto expect_held_intact = [&] {
    for (std::size_t i = 0; i < mixed.size(); ++i) EXPECT_TRUE(held[i].text("out") == mixed[i]);
  };

  // The file is cut between a lookup's check of its size and its read of the index.
  faults.set_rule([&](os::Call call, std::string_view) {
    if (call == os::Call::read) fs::resize_file(file, 0);
    return 0;
  });
  EXPECT_FALSE(cache.get(numbered(-1)));
  faults.heal();
  EXPECT_EQ(fs::file_size(file), 0U);
  EXPECT_FALSE(cache.get(key));
  expect_held_intact();
  write_file(file, std::string(whole.size(), '?'));
  EXPECT_FALSE(cache.get(key));
  expect_held_intact();
  write_file(file, whole);
  EXPECT_EQ(cache.get(key).value().text("out"), mixed[0]);
}

TEST_F(Packs, NoAlteredByteGivesAWrongEntryOrASilentMiss) {
  const std::string content(100, 'x');
  parcel::Context context;
  context.largest_entry = 1 << 20;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    make_pack({content}, codec);
    const std::string whole = read_file(file);
    std::size_t refused = 0;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      overwrite(i, std::string(1, static_cast<char>(whole[i] ^ (1 << (i % 8)))));
      try {
        const auto blob = pack::Pack(file, context).get(key.digest());
        ASSERT_TRUE(blob) << i;
        ASSERT_EQ(blob->content(*blob->find("out")), content) << i;
      } catch (const std::runtime_error&) {
        ++refused;
      }
      overwrite(i, whole.substr(i, 1));
    }
    // What may pass is the unused slots, the padding, and the unused fields of a signature.
    EXPECT_GE(refused, whole.size() - 128 - 64 - 128 - 8);
  }
}

TEST_F(Packs, AForgedIndexLeadsNowhereOutsideTheFile) {
  make_pack({"code"});
  const auto header = wire::Reader(read_file(file)).plain<pack::Header>();
  const auto fill_index = [&](const pack::Extent& extent) {
    for (std::uint64_t number = 0; number < header.slots; ++number) {
      pack::Slot slot{extent};
      slot.checksum = slot.expected_checksum(number);
      overwrite(header.index_offset + (number * sizeof slot), wire::bytes_of(slot));
    }
  };
  for (const pack::Extent& extent : {pack::Extent{key.digest(), 64, ~std::uint64_t{0}},
                                     pack::Extent{key.digest(), ~std::uint64_t{63}, 128},
                                     pack::Extent{numbered(1).digest(), 64, 192}}) {
    fill_index(extent);
    EXPECT_TRUE(has(why_missed(), "its place in the pack's index is damaged"));
  }
  fill_index({key.digest(), 64, 200});
  EXPECT_TRUE(has(why_missed(), "its size is not the one in the pack's index"));

  for (const std::uint64_t slots : {std::uint64_t{0}, std::uint64_t{1} << 58}) {
    pack::Header forged = header;
    forged.slots = slots;
    forged.checksum = forged.expected_checksum();
    overwrite(0, wire::bytes_of(forged));
    EXPECT_TRUE(has(why_missed(), "its header is impossible"));
  }
}

TEST_F(Packs, TrustedKeysLetOnlySignedEntriesIn) {
  make_pack(mixed);
  EXPECT_TRUE(has(why_missed({.trusted_keys = signer}), "it is unsigned"));
  make_pack({"code"}, Codec::none, {.signing_key = secret});
  const std::size_t content = read_file(file).find("code");
  EXPECT_EQ(reader().get(key).value().text("out"), "code");

  const Entry checked = reader({.readonly = true, .trusted_keys = signer}).get(key).value();
  overwrite(content, "evil");
  EXPECT_EQ(checked.text("out"), "code");
  EXPECT_TRUE(has(why_missed({.trusted_keys = signer}), "not what was signed"));
}

TEST_F(Packs, AFailedExportLeavesTheOldPackAndNothingElse) {
  make_pack({"old"});
  write_file(file + ".tmp0123456789abcdef", "of a killed export");
  open().put(key, {{"out", "new"}});
  const transfer::Endpoints site(settings::load_config({.dir = dir}),
                                 transfer::Endpoints::Use::reading);
  faults.fail(os::Call::write, ENOSPC);
  transfer::Progress tally;
  const auto write = [&] { transfer::export_pack(site, {}, file, Codec::none, tally); };
  EXPECT_TRUE(has(message_of<Error>(write), "No space left"));
  faults.heal();
  fs::remove_all(dir);
  EXPECT_EQ(files_below(temp.path()), (std::vector<fs::path>{file, secret}));
  EXPECT_EQ(reader().get(key).value().text("out"), "old");
}

TEST(PackIndex, LaterRowsReplaceEarlierOnesAndAnyDamageIsSeen) {
  const Digest first = numbered(1).digest();
  const Digest second = numbered(2).digest();
  remote::PackIndex index;
  index.add({1}, std::vector<pack::Extent>{{first, 64, 300}, {second, 384, 400}});
  index.add({2}, std::vector<pack::Extent>{{second, 64, 500}});
  const std::string bytes = index.encode();
  const auto parsed = remote::PackIndex::parse(bytes);
  EXPECT_EQ(parsed.rows().size(), 2U);
  EXPECT_EQ(parsed.find(first)->pack[0], 1);
  EXPECT_EQ(parsed.find(second)->extent.size, 500U);
  EXPECT_EQ(parsed.find(numbered(3).digest()), nullptr);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string altered = bytes;
    altered[i] = static_cast<char>(altered[i] ^ 1);
    EXPECT_THROW(remote::PackIndex::parse(altered), wire::Malformed);
    EXPECT_THROW(remote::PackIndex::parse(bytes.substr(0, i)), wire::Malformed);
  }
}

}  // namespace
}  // namespace hotstart::test
