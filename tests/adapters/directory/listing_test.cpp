#include "adapters/directory/listing.hpp"

#include <gtest/gtest.h>

#include <random>

#include "adapters/directory/tree.hpp"
#include "base/encoding/wire.hpp"

namespace hotstart::directory {
namespace {

ListedFile file_record(std::uint64_t revision, char content = 'c') {
  return {.revision = revision, .mode = 0644, .size = 1, .content = std::string(32, content)};
}

Listing merged(Listing first, Listing second) {
  merge_into(first, std::move(second));
  return first;
}

TEST(Listing, HasTheDocumentedEncoding) {
  const Listing listing{
      {"a/b", {.revision = 300, .kind = ListedFile::Kind::link, .content = "../c"}}};
  const std::string bytes("\3a/b\1\xac\2\0\0\0\4../c", 15);
  EXPECT_EQ(encode(listing), bytes);
  EXPECT_TRUE(decode(bytes) == listing);
}

TEST(Listing, MergesTheSameInAnyOrderAndAnyNumberOfTimes) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto any_listing = [&] {
    Listing listing;
    for (int i = 0; i < 4; ++i) {
      listing[std::to_string(random() % 5)] =
          file_record(random() % 3, random() % 2 == 0 ? 'a' : 'b');
    }
    return listing;
  };
  for (int round = 0; round < 300; ++round) {
    const Listing a = any_listing();
    const Listing b = any_listing();
    const Listing c = any_listing();
    const Listing all = merged(merged(a, b), c);
    ASSERT_TRUE(all == merged(c, merged(b, a)));
    ASSERT_TRUE(all == merged(all, b));
    ASSERT_TRUE(all == decode(encode(all)));
    for (const auto& [path, record] : a) ASSERT_GE(all.at(path).revision, record.revision);
  }
}

TEST(Listing, RefusesPathsAndLinksThatLeaveTheDirectory) {
  for (const std::string path : {"", "/a", "../a", "a/../../b", "a/.", "a//b", "a/"}) {
    EXPECT_THROW(decode(encode({{path, file_record(1)}})), wire::Malformed) << path;
  }
  EXPECT_THROW(decode(encode({{std::string("a\0b", 3), file_record(1)}})), wire::Malformed);
  const auto with_link = [](const char* target) {
    return encode({{"a/link", {.kind = ListedFile::Kind::link, .content = target}}});
  };
  for (const char* target : {"", "/a", "../..", "../../a", "up/../b"}) {
    EXPECT_THROW(decode(with_link(target)), wire::Malformed) << target;
  }
  for (const char* target : {".", "..", "../b", "b/c"}) {
    EXPECT_EQ(decode(with_link(target)).size(), 1U) << target;
  }
}

TEST(Listing, IsRefusedIfItIsCutInsideARecord) {
  const std::string bytes = encode({{"kernel", file_record(1)}});
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THROW(decode(bytes.substr(0, size)), wire::Malformed) << size;
  }
}

TEST(Listing, ForgetsOldRemovalsAndItsOldestRecords) {
  using std::chrono::days;
  Listing listing{
      {"old", {.kind = ListedFile::Kind::removed, .modified = days(69)}},
      {"recent", {.revision = 1 << 20, .kind = ListedFile::Kind::removed, .modified = days(71)}}};
  trim(listing, days(100));
  EXPECT_EQ(listing.size(), 1U);

  for (int i = 0; i < 100'000; ++i) listing[std::to_string(i)].revision = i;
  trim(listing, days(100));
  EXPECT_EQ(listing.size(), 100'000U);
  EXPECT_FALSE(listing.contains("0"));
  EXPECT_TRUE(listing.contains("recent"));
}

TEST(Names, OfLocksAndTemporaryFilesAreToldFromThoseOfKernels) {
  for (const char* path :
       {"lock", "a/LOCK", "gemm.lock", ".ninja_lock", "locks/abc", "tmp/abc/kernel.cubin",
        "a/tmp.pid_12_ab/kernel", "tmpa1b2c3d4.cubin", "tempfile_Ab12Cd.so", ".12.34.tmp",
        "blob.incomplete", ".nfs0001", "cache.db-wal", "kernel.so~"}) {
    EXPECT_TRUE(is_transient(path)) << path;
  }
  for (const char* path : {"block.so", "softmax_temp/kernel.so", "part_1.cubin", "template.cu",
                           "tmpl_attention.so", "clock/kernel", ".ninja_log", "model.done"}) {
    EXPECT_FALSE(is_transient(path)) << path;
  }
}

}  // namespace
}  // namespace hotstart::directory
