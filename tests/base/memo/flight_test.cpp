#include "hotstart/detail/flight.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "hotstart/detail/mutex.hpp"
#include "hotstart/error.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

using detail::Flight;
using detail::Mutex;

constexpr auto kForEver = std::chrono::nanoseconds::max();

/// The message of the CycleError that waiting for `flight` gives.
std::string cycle_through(Flight& flight) {
  try {
    flight.wait(std::chrono::nanoseconds(0));
  } catch (const CycleError& error) {
    return error.what();
  }
  return "no cycle";
}

TEST(Flight, AWaiterSeesWhatWasWrittenBeforeItFinished) {
  Flight flight("a");
  int result = 0;
  std::atomic<bool> waiting{false};
  const std::jthread waiter([&] {
    EXPECT_TRUE(flight.wait(kForEver, [&] { waiting = true; }));
    EXPECT_EQ(result, 1);
  });
  await([&] { return waiting.load(); });
  EXPECT_FALSE(flight.over());
  result = 1;
  flight.finish();
  EXPECT_TRUE(flight.over());
}

TEST(Flight, AWaitEndsAtItsLimitOrWhenItsCallbackThrows) {
  Flight flight("a");
  std::optional<Flight> other;
  std::thread([&] {
    other.emplace("b");
    EXPECT_FALSE(flight.wait(std::chrono::milliseconds(1)));
    EXPECT_THROW(flight.wait(kForEver, [] { throw std::domain_error("stop"); }), std::domain_error);
  }).join();
  EXPECT_EQ(cycle_through(*other), "no cycle");
}

TEST(Flight, ACycleOnOneThreadNamesItsChain) {
  const Flight outside("outside");
  Flight first("a");
  const Flight second("b");
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, ": a -> b -> a.", cycle_through(first));
}

TEST(Flight, ACycleOverTwoThreadsNamesItsChain) {
  Flight mine("a");
  std::optional<Flight> theirs;
  std::atomic<bool> waiting{false};
  const std::jthread other([&] {
    theirs.emplace("b");
    const Flight nested("c");
    EXPECT_TRUE(mine.wait(kForEver, [&] { waiting = true; }));
  });
  await([&] { return waiting.load(); });
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, ": b -> c -> a -> b.", cycle_through(*theirs));
  mine.finish();
}

TEST(Flight, IsOverInTheChildOfAForkAndGoesOnInTheParent) {
  Flight flight("a");
  EXPECT_TRUE(Child([&] {
                EXPECT_TRUE(flight.wait());
                EXPECT_FALSE(Flight("b").over());
              }).join());
  EXPECT_FALSE(flight.over());
}

TEST(Mutex, TheChildOfAForkFindsItFreeAndItsDataWhole) {
  Mutex outer;
  Mutex inner;
  int begun = 0;
  int ended = 0;
  std::latch holding(1);
  const std::jthread holder([&](const std::stop_token& stop) {
    // It is nearly always in the middle, and takes the second while the fork waits for the first.
    while (!stop.stop_requested()) {
      const std::lock_guard first(outer);
      if (++begun == 1) holding.count_down();
      std::this_thread::yield();
      const std::lock_guard second(inner);
      ++ended;
    }
  });
  holding.wait();
  for (int forks = 0; forks < 5; ++forks) {
    EXPECT_TRUE(Child([&] {
                  const std::lock_guard first(outer);
                  const std::lock_guard second(inner);
                  EXPECT_EQ(begun, ended);
                }).join());
  }
}

TEST(Mutex, ItsHolderMayFork) {
  Mutex mutex;
  std::unique_lock lock(mutex);
  EXPECT_TRUE(Child([&] {
                lock.unlock();
                EXPECT_TRUE(Child([&] { lock.lock(); }).join());
              }).join());
}

}  // namespace
}  // namespace hotstart::test
