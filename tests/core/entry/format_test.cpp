#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

#include "base/encoding/wire.hpp"
#include "core/entry/conditions.hpp"
#include "core/entry/draft.hpp"
#include "core/entry/member_file.hpp"
#include "hotstart/error.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {
namespace {

using namespace std::chrono_literals;
using Members = std::map<std::string, std::string>;

const Key& sample_key() {
  static const Key key("kernel", {{"flags", Value::list({"-O3"})}});
  return key;
}

std::string encode(const Members& members) {
  Files files;
  for (const auto& [name, content] : members) files.add(name, content);
  std::string conditions;
  wire::put_string(conditions,
                   entry::Condition{entry::Condition::Kind::absence, 1, "tile.h"}.encode());
  const entry::Draft draft(sample_key(), files, {Digest{7}, conditions, {}}, 3s);
  return std::string(draft.to_memory()->pieces()[0]);
}

entry::BlobPtr verify(std::string_view bytes, const Key& key = sample_key()) {
  os::Buffer buffer = os::Buffer::allocate(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return entry::Blob::verify(std::move(buffer), key.digest());
}

/// Nothing if the bytes are refused.
std::optional<Members> decode(std::string_view bytes) {
  try {
    const entry::BlobPtr blob = verify(bytes);
    Members members;
    for (const auto& member : blob->head().members) {
      members.emplace(member.name, blob->content(member));
    }
    return members;
  } catch (const wire::Malformed&) {
    return std::nullopt;
  }
}

/// Makes the head's checksum right again, as another writer's would be.
std::string resealed(std::string bytes) {
  const auto header = wire::Reader(bytes).plain<entry::Header>();
  const Checksum sum = checksum(std::string_view(bytes).substr(24, header.head_size - 24));
  return bytes.replace(8, sizeof sum, wire::bytes_of(sum));
}

Members pick_members() {
  return *rc::gen::container<Members>(rc::gen::nonEmpty<std::string>(),
                                      rc::gen::arbitrary<std::string>());
}

TEST(EntryFormat, HasTheDocumentedLayout) {
  const std::string bytes = encode({{"a", "xyz"}, {"b", "!"}});
  wire::Reader header(bytes);
  EXPECT_EQ(header.bytes(8), "HOTSTART");
  header.bytes(16);
  EXPECT_EQ(header.plain<std::uint32_t>(), 1U);
  EXPECT_EQ(header.plain<std::uint32_t>(), 0U);
  const auto head_size = header.plain<std::uint64_t>();
  EXPECT_EQ(header.plain<std::uint64_t>(), 65U);
  EXPECT_EQ(header.plain<Checksum>(), checksum(bytes.substr(head_size)));
  EXPECT_EQ(header.plain<Digest>(), sample_key().digest());
  EXPECT_EQ(header.plain<std::uint64_t>(), 3'000'000'000U);
  header.bytes(8);
  EXPECT_EQ(header.number(), 1U);
  EXPECT_TRUE(header.string().starts_with("hotstart key 1\n\6kernel"));
  EXPECT_EQ(header.number(), 2U);
  EXPECT_EQ(wire::hex(header.string()), "020161a40300030162a4034001");
  EXPECT_EQ(bytes.substr(head_size), "xyz" + std::string(61, '\0') + "!");
  EXPECT_EQ(bytes, resealed(bytes));
  // XXH3-128 of no bytes, from xxHash's specification.
  EXPECT_EQ(checksum(""), (Checksum{0x6001c324468d497f, 0x99aa06d3014798d8}));
}

TEST(EntryFormat, AlignsLargeMembersToPages) {
  const auto blob = verify(encode({{"a", "x"}, {"b", std::string(70'000, 'b')}, {"c", "y"}}));
  const auto offset = [&](const char* name) {
    return blob->content(*blob->find(name)).data() - blob->pieces()[0].data();
  };
  EXPECT_EQ(offset("b") % 4096, 0);
  EXPECT_EQ(offset("c") % 64, 0);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(blob->pieces()[0].data()) % 64, 0U);
}

TEST(EntryFormat, ReturnsWhatWasStored) {
  EXPECT_EQ(decode(encode({})), Members{});
  EXPECT_TRUE(rc::check([] {
    const Members members = pick_members();
    RC_ASSERT(decode(encode(members)) == members);
  }));
}

TEST(EntryFormat, RefusesEveryFlippedBitAndEveryCut) {
  const std::string intact = encode({{"a", "xyz"}, {"b", "!"}});
  for (std::size_t at = 0; at < intact.size(); ++at) {
    EXPECT_FALSE(decode(intact.substr(0, at))) << "cut at " << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = intact;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << bit));
      EXPECT_FALSE(decode(flipped)) << "bit " << bit << " of byte " << at;
    }
  }
  EXPECT_FALSE(decode(intact + '\0'));
}

TEST(EntryFormat, AnyDamageIsRefusedOrHarmless) {
  EXPECT_TRUE(rc::check([] {
    const Members members = pick_members();
    std::string bytes = encode(members);
    const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()));
    const auto junk = *rc::gen::arbitrary<std::string>();
    const auto zeros = std::string(junk.size(), '\0');
    bytes.replace(at, *rc::gen::element<std::size_t>(0, junk.size(), bytes.size()),
                  *rc::gen::element(junk, zeros));
    RC_ASSERT(decode(bytes).value_or(members) == members);
  }));
}

TEST(EntryFormat, NeverReadsOutsideAnEntryWhoseChecksumsAreRight) {
  const std::string intact = encode({{"a", "xyz"}, {"b", "!"}});
  const std::size_t head_size = verify(intact)->header().head_size;
  std::size_t refused = 0;
  for (std::size_t at = sizeof(entry::Header); at < head_size; ++at) {
    for (const char byte : {'\0', '\x7f', '\xff'}) {
      std::string forged = intact;
      forged[at] = byte;
      const auto members = decode(resealed(forged));
      refused += members ? 0 : 1;
      for (const auto& [name, content] : members.value_or(Members{}))
        EXPECT_LE(content.size(), 65U);
    }
  }
  EXPECT_GT(refused, 20U);
}

TEST(EntryFormat, SkipsSectionsThatItDoesNotKnow) {
  std::string bytes = encode({{"a", "xyz"}});
  const std::size_t producer = bytes.find("hotstart " HOTSTART_VERSION);
  bytes[producer - 2] = 99;
  EXPECT_EQ(decode(resealed(bytes)), (Members{{"a", "xyz"}}));
}

TEST(EntryFormat, RefusesAnotherKeysEntry) {
  EXPECT_TRUE(
      has(message_of<wire::Malformed>([] { verify(encode({}), Key("other")); }), "another key"));
}

TEST(EntryFormat, RefusesMembersThatCannotBeStored) {
  const TempDir dir;
  const auto refusal = [](const Files& files) {
    return message_of<UsageError>([&] { entry::Draft(sample_key(), files, {}, {}); });
  };
  EXPECT_TRUE(has(refusal({{"a", "1"}, {"a", "2"}}), "member 'a' twice"));
  EXPECT_TRUE(has(refusal({{"", "1"}}), "1 to 4096 bytes"));
  EXPECT_TRUE(has(refusal({{std::string(4097, 'n'), "1"}}), "has 4097"));
  EXPECT_TRUE(has(refusal({{"a", File(dir / "absent")}}), "absent as the member 'a': there is no"));
  EXPECT_TRUE(has(refusal({{"a", File(dir.path())}}), "not a regular file"));
  Files many;
  for (std::size_t i = 0; i <= entry::kMaxMembers; ++i) many.add("m", "");
  EXPECT_TRUE(has(refusal(many), "more than 100000"));
}

TEST(EntryFormat, RefusesAFileThatChangesSizeWhileItIsStored) {
  const TempDir dir;
  for (const char* const later : {"lo", "longer"}) {
    const Files files{{"a", File(write_file(dir / "out", "long"))}};
    const entry::Draft draft(sample_key(), files, {}, {});
    write_file(dir / "out", later);
    EXPECT_TRUE(has(message_of<UsageError>([&] { (void)draft.to_memory(); }), "size changed"));
  }
}

TEST(MemberFile, HasASafeNameOfItsOwn) {
  EXPECT_EQ(entry::file_name("libkernel-1.0+cu.so"), "libkernel-1.0+cu.so");
  EXPECT_TRUE(entry::file_name("a b/../c.cubin").ends_with("=a_b_.._c.cubin"));
  std::map<std::string, std::string> member_of_file;
  EXPECT_TRUE(rc::check([&] {
    const auto tricky = rc::gen::elementOf(std::string("./_ a\0=", 7));
    const std::string member =
        *tricky + *rc::gen::scale(0.05, rc::gen::container<std::string>(tricky));
    const std::string name = entry::file_name(member);
    RC_ASSERT(name.find_first_of(std::string("/\0", 2)) == std::string::npos && name[0] != '.');
    RC_ASSERT(member_of_file.emplace(name, member).first->second == member);
  }));
}

}  // namespace
}  // namespace hotstart::test
