#include "hotstart/memo.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <latch>
#include <list>
#include <memory>
#include <mutex>
#include <random>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/memo/probe.hpp"
#include "base/sync/readers.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

using Mortals = Memo<int, Mortal>;

/// Readers check values, and keep and swap some, while all of them evict, replace and erase.
void churn() {
  constexpr int kThreads = 3;
  constexpr int kSteps = 4000;
  std::atomic<int> births{0};
  std::atomic<int> deaths{0};
  Mortals memo(8);
  std::mutex swap_mutex;
  Mortals::Ref swapped;
  const auto work = [&](unsigned seed) {
    std::minstd_rand random(seed);
    for (int step = 0; step < kSteps; ++step) {
      const int key = static_cast<int>(random() % 12);
      const auto make = [&] {
        ++births;
        return Mortal(key, deaths);
      };
      Mortals::Ref ref = memo.get_or_compile(key, make);
      if (step % 7 == 0) memo.put(key, make());
      if (step % 11 == 0) memo.erase(key);
      ASSERT_EQ(ref->number(), key);
      if (step % 3 != 0) continue;
      const std::lock_guard lock(swap_mutex);
      std::swap(ref, swapped);
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned seed = 1; seed <= kThreads; ++seed) threads.emplace_back(work, seed);
  threads.clear();
  swapped = {};
  const MemoStats stats = memo.stats();
  EXPECT_EQ(stats.hits + stats.misses, std::uint64_t{kThreads * kSteps});
  EXPECT_EQ(births - deaths, static_cast<int>(stats.size));
}

/// Makes membarrier fail for this thread and those that it starts, as some sandboxes do.
void refuse_membarrier() {
  std::array<sock_filter, 4> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
  ASSERT_EQ(syscall(SYS_membarrier, 0, 0, 0), -1);
}

bool pins_inline() { return detail::this_reader->inline_limit != 0; }

TEST(Memo, KeepsSixteenThousandItemsByDefault) {
  Memo<int, int> memo;
  for (int key = 0; key < 16390; ++key) memo.put(key, key);
  EXPECT_EQ(memo.stats().size, 16384U);
  EXPECT_EQ(memo.stats().evictions, 6U);
}

TEST(Memo, AnItemHeavierThanTheCapacityIsReturnedButEvictsNothing) {
  Memo<int, std::size_t> memo(10, [](int, std::size_t weight) { return weight; });
  memo.put(1, 6);
  EXPECT_EQ(*memo.get_or_compile(2, [] { return SIZE_MAX; }), SIZE_MAX);
  EXPECT_FALSE(memo.get(2));
  EXPECT_EQ(memo.stats().weight, 6U);
}

TEST(Memo, AFailureToWeighStoresNothingAndFreesTheKey) {
  Memo<int, int> memo(10, [](int, int value) -> std::size_t {
    if (value < 0) throw std::domain_error("weightless");
    return 1;
  });
  EXPECT_THROW(memo.get_or_compile(1, [] { return -1; }), std::domain_error);
  EXPECT_EQ(*memo.get_or_compile(1, [] { return 1; }), 1);
}

TEST(Memo, AKeyInUseSurvivesAStreamOfOthers) {
  Memo<int, int> memo(4);
  memo.put(0, 0);
  for (int key = 1; key < 100; ++key) {
    ASSERT_TRUE(memo.get(0));
    memo.put(key, key);
  }
}

TEST(Memo, HoldsAValueThatCannotMove) {
  Memo<int, std::atomic<int>> memo;
  EXPECT_EQ(memo.get_or_compile(1, [] { return std::atomic<int>(3); })->load(), 3);
}

TEST(Memo, AHitGoesThroughWhileTheLockIsHeld) {
  Memo<Probe, int> memo;
  memo.put({1}, 10);
  memo.put({2}, 20);
  std::atomic<bool> locked{false};
  std::latch done(1);
  const std::jthread writer([&] {
    memo.erase({1, [&] {
                  locked = true;
                  done.wait();
                }});
  });
  await([&] { return locked.load(); });
  // However many handles the thread has already.
  std::list<Memo<Probe, int>::Ref> held;
  for (int count = 0; count < 20; ++count) EXPECT_EQ(*held.emplace_back(memo.get({2})), 20);
  done.count_down();
}

TEST(Memo, AHitLeavesTheReferenceCountAloneHoweverManyHandlesAreStored) {
  struct Hittable : detail::Node {};
  detail::ClockTable table(1);
  const detail::Handle node(detail::Hold{new Hittable, nullptr});
  detail::Retired retired;
  table.insert(*node.node(), retired);
  const auto any = [](const detail::Node&) { return true; };
  std::vector<detail::Handle> stored;
  for (int count = 0; count < 100; ++count) {
    const std::size_t before = node.node()->references;
    detail::Handle hit(table.hit(0, any));
    EXPECT_TRUE(hit);
    EXPECT_EQ(node.node()->references, before);
    stored.push_back(std::move(hit));
  }
  table.clear(retired);
}

TEST(Memo, HandlesInAnyNumberHoldUpOnlyTheirOwnValues) {
  // Initialized in place, so that they use up the pins that moving would give back.
  struct Holder {
    Holder(Mortals& memo, int key) : ref(memo.get(key)) {}
    Mortals::Ref ref;
  };
  std::atomic<int> deaths{0};
  Mortals memo;
  std::list<Holder> held;
  for (int key = 0; key < 200; ++key) {
    memo.put(key, Mortal(key, deaths));
    if (key % 2 == 0) held.emplace_back(memo, key);
  }
  memo.clear();
  for (int key = 0; key < 200; key += 2) {
    ASSERT_EQ(deaths, 100 + (key / 2));
    ASSERT_EQ(held.front().ref->number(), key);
    held.pop_front();
  }
  EXPECT_EQ(deaths, 200);
}

TEST(Memo, AHandleAndItsCopyOutliveTheThreadThatGotThem) {
  std::atomic<int> deaths{0};
  Mortals memo;
  memo.put(1, Mortal(10, deaths));
  Mortals::Ref moved;
  std::thread([&] { moved = memo.get(1); }).join();
  std::thread([&] { EXPECT_TRUE(memo.get(1)); }).join();
  memo.clear();
  Mortals::Ref copy = moved;
  moved = {};
  EXPECT_EQ(deaths, 0);
  EXPECT_EQ(copy->number(), 10);
  copy = moved;
  EXPECT_EQ(deaths, 1);
}

TEST(Memo, CountsSurviveTheirThreadsToTheLastHitOfEach) {
  Memo<int, int> memo;
  memo.put(1, 1);
  for (int thread = 0; thread < 4; ++thread) {
    std::thread([&] {
      // Made before the thread's first hit, and so destroyed after its record has been handed on.
      thread_local const Mortal at_exit(0, [&] { EXPECT_TRUE(memo.get(1)); });
      for (int hit = 0; hit < 99; ++hit) EXPECT_TRUE(memo.get(1));
    }).join();
  }
  EXPECT_EQ(memo.stats().hits, 400U);
}

TEST(Memo, EachOfManyCountsItsOwnHitsFromZero) {
  for (int generation = 0; generation < 2; ++generation) {
    std::list<Memo<int, int>> memos;
    for (int count = 0; count < 40; ++count) {
      memos.emplace_back().put(1, 1);
      for (auto& memo : memos) EXPECT_TRUE(memo.get(1));
    }
    std::uint64_t expected = 40;
    for (const auto& memo : memos) EXPECT_EQ(memo.stats().hits, expected--);
  }
}

TEST(Memo, EvictionFencesOtherReadersOnlyOnceInATurnOfTheClock) {
  constexpr int kCapacity = 100;
  Memo<int, int> memo(kCapacity);
  std::latch reading(1);
  std::latch done(1);
  const std::jthread reader([&] {
    memo.put(-1, 0);
    EXPECT_TRUE(memo.get(-1));
    reading.count_down();
    done.wait();
  });
  reading.wait();
  const std::uint64_t before = detail::fence_round();
  for (int key = 0; key < 11 * kCapacity; ++key) {
    memo.put(key, key);
    EXPECT_TRUE(memo.get(key));
  }
  EXPECT_GE(detail::fence_round() - before, 1U);
  EXPECT_LE(detail::fence_round() - before, 11U);
  done.count_down();
}

TEST(Memo, ValuesAndCountsStayRightUnderChurn) { churn(); }

TEST(Memo, WorksWhereMembarrierIsRefused) {
  EXPECT_TRUE(Child([] {
                refuse_membarrier();
                churn();
              }).join());
}

TEST(Memo, WorksWhenMembarrierIsRefusedAfterTheFirstHit) {
  EXPECT_TRUE(Child([] {
                Mortals memo;
                memo.put(1, Mortal(10));
                const Mortals::Ref held = memo.get(1);
                refuse_membarrier();
                memo.clear();
                EXPECT_FALSE(pins_inline());
                churn();
                EXPECT_EQ(held->number(), 10);
              }).join());
}

TEST(Memo, TheChildOfAForkKeepsTheCountsAndTheHandlesOfOtherThreads) {
  std::atomic<int> deaths{0};
  Mortals memo;
  memo.put(1, Mortal(10, deaths));
  Mortals::Ref held;
  std::latch reading(1);
  std::latch done(1);
  const std::jthread reader([&] {
    held = memo.get(1);
    reading.count_down();
    done.wait();
  });
  reading.wait();
  const bool was_inline = memo.get(1) && pins_inline();
  EXPECT_TRUE(Child([&] {
                EXPECT_EQ(memo.stats().hits, 2U);
                memo.clear();
                EXPECT_EQ(deaths, 0);
                held = {};
                EXPECT_EQ(deaths, 1);
                EXPECT_EQ(pins_inline(), was_inline);
              }).join());
  done.count_down();
}

TEST(Memo, WorksInAPluginOnAThreadOlderThanThePlugin) {
  int (*count_hits)(int) = nullptr;
  std::latch loaded(1);
  std::jthread older([&] {
    loaded.wait();
    EXPECT_TRUE(count_hits != nullptr && count_hits(5) == 5);
  });
  void* const plugin = dlopen(HOTSTART_MEMO_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  if (plugin != nullptr) count_hits = reinterpret_cast<int (*)(int)>(dlsym(plugin, "count_hits"));
  loaded.count_down();
  older.join();
  ASSERT_NE(count_hits, nullptr) << dlerror();  // NOLINT(concurrency-mt-unsafe): per thread
  EXPECT_EQ(count_hits(7), 7);
}

}  // namespace
}  // namespace hotstart::test
