#include <deque>
#include <utility>

#include "core/cache/fixture.hpp"
#include "core/disk/maintenance.hpp"

namespace hotstart::test {
namespace {

class Budgets : public CacheTest {
 protected:
  static void fill(Cache& cache, int from, int to, std::size_t size = 1000) {
    for (int number = from; number < to; ++number) {
      cache.put(numbered(number), {{"out", std::string(size, 'c')}});
    }
  }

  /// Of entries and members' files, by looking at every file.
  [[nodiscard]] std::uint64_t bytes_on_disk() const {
    std::uint64_t bytes = 0;
    for (const fs::path& file : files_below(dir)) {
      if (fs::relative(file, dir / "v1").native().find('/') == 2 &&
          file.filename() != "CACHEDIR.TAG") {
        bytes += fs::file_size(file);
      }
    }
    return bytes;
  }

  [[nodiscard]] std::size_t entries_on_disk() const { return disk::list_keys(layout()).size(); }
  [[nodiscard]] disk::Layout layout() const { return {dir, 0600}; }

  void age(const Key& which, std::chrono::hours time) const {
    fs::last_write_time(path_of(which), fs::file_time_type::clock::now() - time);
  }
};

TEST_F(Budgets, FiftyThousandSmallEntriesKeepInodesBounded) {
  Cache cache = open({.max_entries = 500, .memory_size = 0});
  for (int number = 0; number < 50'000; ++number)
    cache.get_or_compile(numbered(number), compiler());
  const auto inodes = std::distance(fs::recursive_directory_iterator(dir), {});
  EXPECT_LE(inodes, 500 + 256 + 30);
  EXPECT_EQ(entries_on_disk(), 500U);
  EXPECT_EQ(cache.stats().evictions, 49'500U);
}

TEST_F(Budgets, TenTimesTheBudgetFromSeveralWritersLeavesHeldEntriesValid) {
  const Settings settings{.max_size = 8 << 20, .memory_size = 0};
  const std::string large(3 << 20, 'L');
  const Entry mapped = open(settings).put(numbered(-1), {{"out", large}});
  const Entry small = open(settings).put(numbered(-2), {{"out", "small"}});
  const fs::path file = small.path("out");
  std::deque<Child> writers;
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back([&] {
      Cache cache = open(settings);
      fill(cache, 100 * writer, 100 * (writer + 1), 200 << 10);
    });
  }
  for (Child& writer : writers) EXPECT_TRUE(writer.join());
  EXPECT_LE(bytes_on_disk(), (8U << 20) * 11 / 10);
  EXPECT_GE(bytes_on_disk(), 7U << 20);
  EXPECT_FALSE(fs::exists(path_of(numbered(-1))));
  EXPECT_TRUE(mapped.text("out") == large);
  EXPECT_EQ(read_file(file), "small");
}

TEST_F(Budgets, WhatSavesTheLeastCompileTimePerByteGoesFirst) {
  Cache cache = open({.max_size = 100'000, .memory_size = 0});
  const auto put = [&](int number, std::size_t size, std::chrono::seconds cost) {
    cache.put(numbered(number), Files{{"out", std::string(size, 'c')}}.compile_time(cost));
    age(numbered(number), 1h);
  };
  put(1, 30'000, 9s);
  put(2, 30'000, 2s);
  put(3, 1'000, 1s);
  put(4, 30'000, 5s);
  put(5, 30'000, 0s);
  for (const int kept : {1, 3, 4, 5}) EXPECT_TRUE(fs::exists(path_of(numbered(kept)))) << kept;
  EXPECT_FALSE(fs::exists(path_of(numbered(2))));
}

TEST_F(Budgets, AnEntryThatWasUsedAgainOutlivesAYoungerOneThatWasNot) {
  Cache cache = open({.max_entries = 2, .memory_size = 0});
  const auto last_used_in = [&](int number, std::chrono::hours time) {
    age(numbered(number), -time);
  };
  fill(cache, 1, 2);
  last_used_in(1, 1h);
  faults.advance_clocks(2h);
  fill(cache, 2, 3);
  last_used_in(2, 2h);
  faults.advance_clocks(1h);
  fill(cache, 3, 4);
  EXPECT_TRUE(fs::exists(path_of(numbered(1))));
  EXPECT_FALSE(fs::exists(path_of(numbered(2))));
}

TEST_F(Budgets, AHitOnDiskOrInMemoryKeepsAnEntryYoung) {
  Cache cache = open({.max_entries = 10});
  fill(cache, 0, 10);
  for (int number = 0; number < 10; ++number) age(numbered(number), number < 2 ? 48h : 24h);
  faults.advance_clocks(1min);
  ASSERT_TRUE(open().get(numbered(0)));
  ASSERT_TRUE(cache.get(numbered(1)));
  fill(cache, 10, 18);
  EXPECT_TRUE(fs::exists(path_of(numbered(0))));
  EXPECT_TRUE(fs::exists(path_of(numbered(1))));
  EXPECT_EQ(entries_on_disk(), 10U);
}

TEST_F(Budgets, AHitTouchesSeldomAndNeverLocksOrLists) {
  Cache cache = open({.memory_size = 0});
  fill(cache, 0, 1);
  age(key, 1h);
  Cache reader = open({.memory_size = 0, .readonly = true});
  int touches = 0;
  int others = 0;
  faults.set_rule([&](os::Call call, std::string_view) {
    touches += call == os::Call::touch ? 1 : 0;
    others += call == os::Call::lock || call == os::Call::list ? 1 : 0;
    return 0;
  });
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(reader.get(key));
  EXPECT_EQ(touches + others, 0);
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(cache.get(key));
  EXPECT_GE(touches, 1);
  EXPECT_LT(touches, 10);
  faults.heal();
}

TEST_F(Budgets, APutIntoAFullCacheOpensAFewFilesWhateverItsSize) {
  Cache cache = open({.max_entries = 3000, .memory_size = 0});
  fill(cache, 0, 3010, 1);
  int calls = 0;
  faults.set_rule([&](os::Call call, std::string_view) {
    calls += call == os::Call::open || call == os::Call::stat ? 1 : 0;
    return 0;
  });
  fill(cache, 4000, 4100, 1);
  faults.heal();
  EXPECT_LT(calls / 100, 40);
}

TEST_F(Budgets, LostBookkeepingAndForeignFilesStopNeitherWritesNorEviction) {
  Cache cache = open({.max_entries = 20, .memory_size = 0});
  fill(cache, 0, 20);
  fs::remove(dir / "v1/usage");
  fs::remove_all(dir / "v1/counters");
  const std::vector<fs::path> foreign{write_file(dir / "notes.txt", "mine"),
                                      write_file(path_of(key).parent_path() / "notes.txt", "mine"),
                                      write_file(path_of(key).concat(".bak"), "mine"),
                                      write_file(dir / "v1/tmp/notes.txt", "mine"),
                                      write_file(dir / "v1/leases/notes.0", "mine"),
                                      write_file(dir / "v2/00" / key.hex(), "mine")};
  faults.advance_clocks(1h);
  fill(cache, 20, 100);
  EXPECT_EQ(entries_on_disk(), 20U);
  disk::collect_garbage(layout(), {1, 1}, false);
  disk::clear(layout());
  for (const fs::path& file : foreign) EXPECT_EQ(read_file(file), "mine");
}

TEST_F(Budgets, EntriesThatAUserDeletedDoNotCauseEvictions) {
  Cache cache = open({.max_entries = 50, .memory_size = 0});
  fill(cache, 0, 50);
  for (int number = 0; number < 40; ++number) fs::remove(path_of(numbered(number)));
  fill(cache, 50, 70);
  EXPECT_EQ(entries_on_disk(), 30U);
}

TEST_F(Budgets, EntriesThatAUserCopiedInComeToBeCounted) {
  Cache other = open({.dir = temp / "other", .memory_size = 0});
  fill(other, 1000, 1100);
  Cache cache = open({.max_entries = 50, .memory_size = 0});
  fill(cache, 0, 50);
  fs::copy(temp / "other", dir, fs::copy_options::recursive | fs::copy_options::skip_existing);
  fill(cache, 2000, 2400);
  EXPECT_EQ(entries_on_disk(), 50U);
}

TEST_F(Budgets, ALoweredBudgetIsMetByTheNextWriter) {
  Cache roomy = open();
  fill(roomy, 0, 100);
  Cache tight = open({.max_size = 10'000});
  fill(tight, 100, 101);
  EXPECT_LE(bytes_on_disk(), 10'000U);
  EXPECT_EQ(tight.stats().bytes, bytes_on_disk());
}

TEST_F(Budgets, AnEntryLargerThanTheBudgetIsReturnedAndEvictsNothing) {
  Cache cache = open({.max_size = 10'000, .memory_size = 0});
  fill(cache, 0, 3);
  EXPECT_EQ(cache.get_or_compile(numbered(9), compiler(std::string(20'000, 'c')))["out"].size(),
            20'000U);
  EXPECT_EQ(entries_on_disk(), 3U);
  EXPECT_TRUE(log.mentions("more than max_size"));
  cache.put(key, {{"out", std::string(20'000, 'c')}});
  EXPECT_FALSE(cache.get(key)) << "the entry that it was to replace";
}

TEST_F(Budgets, MembersFilesCountAndGoOnceNobodyHoldsThem) {
  Cache cache = open({.max_size = 50'000});
  for (int number = 0; number < 100; ++number) {
    (void)cache.put(numbered(number), {{"out", std::string(4000, 'c')}}).path("out");
    ASSERT_LE(bytes_on_disk(), 50'000U);
  }
  EXPECT_EQ(cache.stats().bytes, bytes_on_disk());
}

TEST_F(Budgets, TheMemoryTierKeepsToItsOwn) {
  Cache cache = open({.memory_size = 20'000, .readonly = true});
  fill(cache, 0, 100);
  int held = 0;
  for (int number = 0; number < 100; ++number) held += cache.get(numbered(number)) ? 1 : 0;
  EXPECT_GE(held, 8);
  EXPECT_LE(held, 20);
}

TEST_F(Budgets, AFrozenWriterDoesNotHoldUpTheOthers) {
  Cache cache = open({.memory_size = 0});
  const disk::Layout place = layout();
  std::optional<disk::Ledger> frozen(place);
  frozen->recount(0);
  faults.set_rule([&](os::Call call, std::string_view) {
    if (call == os::Call::lock) faults.advance_clocks(100ms);
    return 0;
  });
  fill(cache, 0, 5);
  faults.heal();
  frozen.reset();
  EXPECT_EQ(entries_on_disk(), 5U);
  EXPECT_EQ(cache.stats().entries, 5U) << "its late save must not undo theirs";
}

TEST_F(Budgets, AWriterThatEndsAtAnyCallLeavesNothingOverTheBudgetOrUncounted) {
  Cache cache = open({.max_size = 100'000, .memory_size = 0});
  fill(cache, 0, 3, 30'000);
  std::uint64_t most = 0;
  int uncounted = 0;
  bool is_looking = false;
  faults.set_rule([&](os::Call, std::string_view) {
    if (std::exchange(is_looking, true)) return 0;
    most = std::max(most, bytes_on_disk());
    uncounted += std::cmp_less(disk::Ledger::read_total(layout()).bytes, bytes_on_disk()) ? 1 : 0;
    is_looking = false;
    return 0;
  });
  fill(cache, 3, 6, 30'000);
  faults.heal();
  EXPECT_GT(most, 90'000U);
  EXPECT_LE(most, 100'000U);
  EXPECT_EQ(uncounted, 0);
}

TEST_F(Budgets, AWriterWithoutTheLockKeepsWhatAnotherHasJustSaved) {
  Cache cache = open({.memory_size = 0});
  fill(cache, 0, 1);
  faults.fail(os::Call::lock, ENOLCK);
  const disk::Layout place = layout();
  std::optional<disk::Ledger> early(place);
  fill(cache, 1, 5);
  early->recount(0);
  early.reset();
  faults.heal();
  EXPECT_EQ(cache.stats().entries, 5U);
}

TEST_F(Budgets, AShardThatCannotBeListedKeepsItsCount) {
  Cache cache = open({.memory_size = 0});
  fill(cache, 0, 1);
  faults.fail(os::Call::list, EIO);
  const disk::Layout place = layout();
  disk::Ledger ledger(place);
  const disk::Usage before = ledger.total();
  ledger.recount(disk::ItemName{numbered(0).digest()}.shard());
  faults.heal();
  EXPECT_EQ(before.entries, 1);
  EXPECT_EQ(ledger.total(), before);
}

TEST_F(Budgets, AStoreCostsTheSameHoweverManyPathsAreHeld) {
  Cache cache = open({.max_size = 20'000, .memory_size = 0});
  std::vector<Entry> held;
  int next = 0;
  const auto calls_for_a_store_with = [&](std::size_t paths) {
    while (held.size() < paths) {
      held.push_back(cache.put(numbered(next++), {{"out", std::string(1000, 'c')}}));
      EXPECT_TRUE(held.back().path("out").native().starts_with(dir.native()));
    }
    int calls = 0;
    faults.set_rule([&](os::Call, std::string_view) { return ++calls, 0; });
    fill(cache, next, next + 100);
    next += 100;
    faults.heal();
    return calls / 100;
  };
  const int few = calls_for_a_store_with(50);
  const int many = calls_for_a_store_with(550);
  RecordProperty("calls", std::to_string(few) + " " + std::to_string(many));
  EXPECT_LE(many, few * 3 / 2);
  EXPECT_LE(entries_on_disk(), 550U / 10);

  held.clear();
  fill(cache, next, next + 3);
  EXPECT_LE(bytes_on_disk(), 20'000U);
}

}  // namespace
}  // namespace hotstart::test
