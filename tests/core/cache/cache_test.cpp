#include <unistd.h>

#include "core/cache/fixture.hpp"
#include "core/disk/maintenance.hpp"
#include "insight/sinks/counters.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

TEST_F(CacheTest, CompilesOnceAndThenHitsInMemoryAndOnDisk) {
  Cache cache = open();
  EXPECT_FALSE(cache.get(key));
  EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
  EXPECT_EQ(fetch(), "code");
  fs::remove(path_of(key));
  EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(log.warnings().empty());
  EXPECT_TRUE(leftovers().empty());
}

TEST_F(CacheTest, StoresMembersFromTextBytesAndFiles) {
  const std::vector<std::byte> bytes{std::byte{0}, std::byte{255}};
  fs::permissions(write_file(temp / "tool", "#!/bin/sh\n"), fs::perms(0750));
  open().put(key,
             Files{{"z", ""}, {"bytes", bytes}, {"tool", File(temp / "tool")}}.compile_time(2s));

  const Entry entry = open().get(key).value();
  EXPECT_EQ(entry.names(), (std::vector<std::string_view>{"bytes", "tool", "z"}));
  EXPECT_TRUE(std::ranges::equal(entry["bytes"], bytes));
  EXPECT_EQ(entry.text("tool"), "#!/bin/sh\n");
  EXPECT_EQ(entry.mode("tool"), fs::perms(0750));
  EXPECT_TRUE(entry.contains("z") && entry["z"].empty());
  EXPECT_FALSE(entry.contains("y"));
  EXPECT_EQ(entry.compile_time(), 2s);
  EXPECT_TRUE(
      has(message_of<UsageError>([&] { (void)entry["y"]; }), "'y'; it has 'bytes', 'tool'"));
}

TEST_F(CacheTest, APathStandsForItsFileAndOnlyASpanIsBorrowed) {
  std::vector<std::byte> bytes{std::byte{'1'}};
  std::string text = "1";
  const Files files{{"path", write_file(temp / "out", "code")},
                    {"vector", bytes},
                    {"view", std::string_view(text)},
                    {"span", std::span<const std::byte>(bytes)}};
  bytes[0] = std::byte{'2'};
  text[0] = '2';

  const Entry entry = open().put(key, files);
  EXPECT_EQ(entry.text("path"), "code");
  EXPECT_EQ(entry.text("vector"), "1");
  EXPECT_EQ(entry.text("view"), "1");
  EXPECT_EQ(entry.text("span"), "2");
}

TEST_F(CacheTest, PutReplacesAndTheOldEntryStaysValid) {
  Cache cache = open();
  const Entry old = cache.put(key, {{"out", "old"}});
  cache.put(key, {{"out", "newer"}});
  EXPECT_EQ(cache.get(key)->text("out"), "newer");
  EXPECT_EQ(fetch(), "newer");
  EXPECT_EQ(old.text("out"), "old");
  EXPECT_EQ(cache.stats().entries, 1U);
  EXPECT_EQ(cache.stats().bytes, fs::file_size(path_of(key)));
}

TEST_F(CacheTest, AnExceptionPassesThroughAndLeavesNothing) {
  struct Interrupted {};
  Cache cache = open();
  fs::path scratch;
  const auto interrupted = [&](const fs::path& directory) -> Files {
    scratch = write_file(directory / "half.o", "hal").parent_path();
    throw Interrupted();
  };
  EXPECT_THROW(cache.get_or_compile(key, interrupted), Interrupted);
  EXPECT_FALSE(fs::exists(scratch));
  EXPECT_TRUE(leftovers().empty());
  EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
}

TEST_F(CacheTest, AClaimIsAnEntryOrTheTurnToCompile) {
  Cache cache = open();
  EXPECT_EQ(cache.claim(key).miss_reason(), "it has no entry");
  Claim turn = open().claim(key);  // It outlives its cache.
  ASSERT_FALSE(turn.entry());
  EXPECT_THROW(turn.publish({{"out", File(temp / "absent")}}), UsageError);
  EXPECT_EQ(turn.publish({{"out", "code"}}).text("out"), "code");
  EXPECT_TRUE(turn.entry() && turn.miss_reason().empty());
  EXPECT_THROW(turn.publish({}), UsageError);
  EXPECT_EQ(cache.claim(key).entry()->text("out"), "code");
}

TEST_F(CacheTest, CompilesOfDifferentKeysHaveScratchSpaceOfTheirOwn) {
  Cache cache = open();
  Claim first = cache.claim(numbered(1));
  Claim second = cache.claim(numbered(2));
  const File one(write_file(first.scratch() / "kernel.o", "one"));
  const File two(write_file(second.scratch() / "kernel.o", "two"));
  EXPECT_EQ(first.publish({{"out", one}}).text("out"), "one");
  EXPECT_EQ(second.publish({{"out", two}}).text("out"), "two");
  EXPECT_FALSE(fs::exists(one.path().parent_path()));
}

TEST_F(CacheTest, TheScratchSpaceOfAKilledCompileIsRemovedByTheNext) {
  const Variable tmp("TMPDIR", temp.path());
  SharedCounter stage;
  Child killed([&] {
    Claim turn = open().claim(key);
    write_file(turn.scratch() / "deep/half.o", "hal");
    stage.arrive_and_await(2);
  });
  stage.await();
  const fs::path parent = temp / ("hotstart-" + std::to_string(geteuid()));
  (void)open().claim(numbered(1)).scratch();
  EXPECT_EQ(files_below(parent).size(), 2U) << "a live compile's files and their owner's mark";
  killed.kill();
  (void)open().claim(key).scratch();
  EXPECT_TRUE(fs::is_empty(parent));
}

TEST_F(CacheTest, AnEntryThatItsLoaderAlwaysRefusesCostsOneCompileEachTime) {
  Cache cache = open();
  for (int round = 1; round <= 3; ++round) {
    cache.get_or_compile(key, compiler());
    cache.reject(key, "unknown opcode");
    EXPECT_EQ(compiles.value(), round);
  }
  EXPECT_FALSE(open().get(key));
  EXPECT_EQ(cache.claim(key).miss_reason(), "its entry was rejected: unknown opcode");
  EXPECT_EQ(cache.stats().rejections, 3U);
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], "unknown opcode"));
}

TEST_F(CacheTest, ARejectedEntryThatCannotBeRemovedIsPassedOverUntilItIsReplaced) {
  fetch("refused");
  Cache reader = open({.readonly = true});
  ASSERT_TRUE(reader.get(key));
  reader.reject(key, "unknown opcode");
  EXPECT_FALSE(reader.get(key));
  open().put(key, {{"out", "better"}});
  EXPECT_EQ(reader.get(key).value().text("out"), "better");
}

TEST_F(CacheTest, ASaltSeparatesEntries) {
  open({.salt = "a"}).put(key, {{"out", "a"}});
  EXPECT_FALSE(open().get(key));
  EXPECT_FALSE(open({.salt = "b"}).get(key));
  Cache salted = open({.salt = "a"});
  EXPECT_EQ(salted.get_or_compile(key, compiler()).text("out"), "a");
  salted.reject(key, "no");
  EXPECT_FALSE(open({.salt = "a"}).get(key));
}

TEST_F(CacheTest, DisabledItPassesEverythingThrough) {
  Cache cache = open({.disable = true, .require_hit = true});
  cache.put(key, {{"out", "put"}});
  EXPECT_EQ(read_file(cache.get_or_compile(key, compiler()).path("out")), "code");
  cache.get_or_compile(key, compiler());
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_FALSE(fs::exists(dir));
}

TEST_F(CacheTest, RequireHitMakesAMissAnErrorThatExplainsItself) {
  Cache strict = open({.memory_size = 0, .require_hit = true});
  const auto refusal = [&] {
    return message_of<MissError>([&] { strict.get_or_compile(key, compiler()); });
  };
  EXPECT_TRUE(has(refusal(), "kernel (" + key.hex().substr(0, 12) + ") would have to be compiled"));
  EXPECT_FALSE(strict.get(key));
  fetch();
  EXPECT_EQ(strict.get_or_compile(key, compiler()).text("out"), "code");
  fs::resize_file(path_of(key), 10);
  EXPECT_TRUE(has(refusal(), "damaged: it has only 10 bytes"));
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(CacheTest, CountsWhatItDid) {
  Cache cache = open();
  cache.get_or_compile(key, [] { return Files{{"out", "code"}}.compile_time(3s); });
  (void)cache.get(key);
  (void)cache.get(key);
  (void)cache.get(numbered(1));
  const Stats stats = cache.stats();
  EXPECT_EQ(stats.hits, 2U);
  EXPECT_EQ(stats.misses, 2U);
  EXPECT_EQ(stats.compiles, 1U);
  EXPECT_EQ(stats.seconds_compiling, 3);
  EXPECT_EQ(stats.seconds_saved, 6);
  EXPECT_EQ(open().stats().hits, 0U);
}

TEST_F(CacheTest, TheDirectorysCountsNeedNoExitHookAndAForkCountsNothingTwice) {
  Cache cache = open();
  cache.get_or_compile(key, compiler());
  for (int i = 0; i < 1000; ++i) (void)cache.get(key);  // So many that some are not yet flushed.
  for (int process = 0; process < 3; ++process) {
    Child child([&] {
      for (int i = 0; i < 5; ++i) (void)cache.get(key);
      _exit(0);
    });
    ASSERT_TRUE(child.join());
  }
  EXPECT_EQ(cache.stats().hits, 1000U);
  const Stats all = sinks::Counters::read({dir, 0}).total().stats();
  EXPECT_EQ(all.hits, 1015U);
  EXPECT_EQ(all.compiles, 1U);
}

TEST_F(CacheTest, ASinkThatThrowsOrUsesTheCacheDoesNoHarm) {
  Cache cache = open({.log = LogLevel::debug});
  int calls = 0;
  set_log_sink([&](LogLevel, std::string_view) {
    calls += cache.stats().misses > 0 ? 1 : 0;
    throw std::runtime_error("the sink failed");
  });
  EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
  EXPECT_EQ(calls, 1);
}

class LargeEntry : public AnyFileSystem {};
INSTANTIATE_TEST_SUITE_P(On, LargeEntry, ::testing::Bool(), AnyFileSystem::name);

TEST_P(LargeEntry, IsNeverMappedFromItsFile) {
  std::string content(5 << 20, 'x');
  content.back() = 'y';
  Cache cache = open();
  {
    const Entry entry =
        cache.put(key, {{"a", "small"}, {"out", File(write_file(temp / "big", content))}});
    EXPECT_TRUE(entry.text("out") == content);
  }
  {
    const Entry entry = open().get(key).value();
    EXPECT_TRUE(entry.text("out") == content);
    EXPECT_FALSE(has(read_file("/proc/self/maps"), key.hex()));
  }
  fs::resize_file(path_of(key), 3 << 20);
  EXPECT_TRUE(cache.get(key).value().text("out") == content);
  EXPECT_FALSE(open().get(key));
}

TEST_F(CacheTest, HoldsAnEntryBeyondFourGiB) {
  constexpr std::uint64_t kSize = (std::uint64_t{4} << 30) + 5;
  os::create_exclusive(temp / "sparse", 0600).write_at(kSize - 3, "end");
  open().put(key, {{"a", File(temp / "sparse")}, {"b", "after"}});
  const Entry entry = open().get(key).value();
  EXPECT_EQ(entry.text("a").substr(kSize - 3), "end");
  EXPECT_EQ(entry.text("b"), "after");
}

}  // namespace
}  // namespace hotstart::test
