// What Memo and LruCache both promise.

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/memo/probe.hpp"
#include "hotstart/error.hpp"
#include "hotstart/lru_cache.hpp"
#include "hotstart/memo.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

/// A thread that is inside the compile of key 1 from construction until `finish`.
template <class Cache>
class Compiler {
 public:
  Compiler(Cache& cache, const std::function<Mortal()>& then)
      : thread_([this, &cache, then] {
          try {
            result_ = cache
                          .get_or_compile({1},
                                          [&] {
                                            started_.count_down();
                                            go_.wait();
                                            return then();
                                          })
                          ->number();
          } catch (const std::domain_error&) {
            result_ = -1;
          }
        }) {
    started_.wait();
  }
  ~Compiler() { finish(); }

  /// The number that its call returned, or -1 if it threw.
  int finish() {
    if (thread_.joinable()) {
      go_.count_down();
      thread_.join();
    }
    return result_;
  }

 private:
  std::latch started_{1};
  std::latch go_{1};
  int result_ = 0;
  std::thread thread_;
};

/// Three threads that have found key 1 in flight. Should one compile it, it makes 20.
template <class Cache>
class Waiters {
 public:
  explicit Waiters(Cache& cache) {
    for (int count = 1; count <= 3; ++count) {
      threads_.emplace_back([this, &cache] {
        sum_ += cache.get_or_compile({1, [this] { ++compared_; }}, [this] { return compile(); })
                    ->number();
      });
      await([&] { return compared_ == count; });
    }
  }

  /// The sum of the numbers that they got.
  int join() {
    threads_.clear();
    return sum_;
  }
  [[nodiscard]] int compiles() const { return compiles_; }

 private:
  Mortal compile() {
    ++compiles_;
    return Mortal(20);
  }

  std::atomic<int> compared_{0};
  std::atomic<int> compiles_{0};
  std::atomic<int> sum_{0};
  std::vector<std::jthread> threads_;
};

Mortal ten() { return Mortal(10); }
Mortal twenty() { return Mortal(20); }
Mortal refuse() { throw std::domain_error("the compiler's own message"); }

template <class Cache>
class Contract : public ::testing::Test {};
using Caches = ::testing::Types<Memo<Probe, Mortal>, LruCache<Probe, Mortal>>;
TYPED_TEST_SUITE(Contract, Caches, );

TYPED_TEST(Contract, KeysWithOneHashAreToldApart) {
  TypeParam cache;
  for (int id = 0; id < 20; ++id) cache.get_or_compile({id}, [&] { return Mortal(id); });
  for (int id = 0; id < 20; ++id) EXPECT_EQ(cache.get_or_compile({id}, refuse)->number(), id);
  EXPECT_FALSE(cache.get({20}));
}

TYPED_TEST(Contract, WaitersShareOneCompileEvenIfNothingIsKept) {
  for (const std::size_t capacity : {0, 8}) {
    TypeParam cache(capacity);
    Compiler first(cache, ten);
    Waiters waiters(cache);
    EXPECT_EQ(first.finish(), 10);
    EXPECT_EQ(waiters.join(), 30);
    EXPECT_EQ(cache.stats().hits, 3U);
    EXPECT_EQ(cache.stats().size, capacity == 0 ? 0U : 1U);
  }
}

TYPED_TEST(Contract, ACompileHoldsUpNeitherOtherKeysNorGet) {
  TypeParam cache;
  const Compiler first(cache, ten);
  EXPECT_EQ(cache.get_or_compile({2}, twenty)->number(), 20);
  EXPECT_FALSE(cache.get({1}));
}

TYPED_TEST(Contract, AFailureReachesItsCallerAndOneWaiterRetries) {
  TypeParam cache;
  Compiler first(cache, refuse);
  Waiters waiters(cache);
  EXPECT_EQ(first.finish(), -1);
  EXPECT_EQ(waiters.join(), 60);
  EXPECT_EQ(waiters.compiles(), 1);
}

TYPED_TEST(Contract, ClearFreesAKeyInFlightAndItsCompileDoesNotStore) {
  TypeParam cache;
  Compiler first(cache, ten);
  Waiters waiters(cache);
  cache.clear();
  EXPECT_EQ(waiters.join(), 60);
  EXPECT_EQ(waiters.compiles(), 1);
  EXPECT_EQ(first.finish(), 10);
  EXPECT_EQ(cache.get({1})->number(), 20);
}

TYPED_TEST(Contract, ACompileOlderThanClearLeavesTheCacheEmpty) {
  TypeParam cache;
  Compiler first(cache, ten);
  cache.clear();
  EXPECT_EQ(first.finish(), 10);
  EXPECT_EQ(cache.stats().size, 0U);
}

TYPED_TEST(Contract, ACompileThatNeedsItsOwnKeyFailsAndFreesIt) {
  TypeParam cache;
  const auto recurse = [&] { return Mortal(cache.get_or_compile({1}, ten)->number()); };
  EXPECT_THROW(cache.get_or_compile({1}, recurse), CycleError);
  EXPECT_EQ(cache.get_or_compile({2}, recurse)->number(), 10);
}

TYPED_TEST(Contract, AValueOutlivesEvictionClearAndTheCache) {
  std::atomic<int> deaths{0};
  const auto mortal = [&] { return Mortal(10, deaths); };
  auto cache = std::make_unique<TypeParam>(1);
  std::vector<typename TypeParam::Ref> held;
  for (int id = 0; id < 3; ++id) {
    if (id == 2) cache->clear();
    cache->get_or_compile({id}, mortal);
    held.push_back(cache->get({id}));
  }
  cache.reset();
  for (int gone = 0; gone < 3; ++gone) {
    EXPECT_EQ(deaths, gone);
    EXPECT_EQ(held.back()->number(), 10);
    held.pop_back();
  }
  EXPECT_EQ(deaths, 3);
}

TYPED_TEST(Contract, AValueThatNobodyHoldsDiesAtOnceAndOutsideTheLock) {
  std::vector<std::size_t> sizes_seen;
  {
    TypeParam cache(1);
    const auto mortal = [&] {
      return Mortal(0, [&] { sizes_seen.push_back(cache.stats().size); });
    };
    cache.get_or_compile({1}, mortal);
    EXPECT_TRUE(cache.get({1}));
    cache.get_or_compile({2}, mortal);
    EXPECT_EQ(sizes_seen.size(), 1U);
    cache.clear();
    cache.get_or_compile({3}, mortal);
  }
  EXPECT_EQ(sizes_seen, (std::vector<std::size_t>{1, 0, 0}));
}

TYPED_TEST(Contract, TheChildOfAForkCompilesWhatItsParentWasCompiling) {
  TypeParam cache;
  cache.get_or_compile({2}, ten);
  const Compiler first(cache, ten);
  EXPECT_TRUE(Child([&] {
                EXPECT_EQ(cache.get_or_compile({1}, twenty)->number(), 20);
                EXPECT_EQ(cache.get_or_compile({2}, refuse)->number(), 10);
                cache.clear();
                EXPECT_FALSE(cache.get({2}));
              }).join());
}

TEST(Memo, PutAndEraseOverruleACompileThatIsUnderWay) {
  Memo<Probe, Mortal> memo;
  Compiler overwritten(memo, ten);
  Waiters waiters(memo);
  memo.put({1}, Mortal(5));
  EXPECT_EQ(waiters.join(), 15);
  EXPECT_EQ(overwritten.finish(), 10);
  EXPECT_EQ(memo.get({1})->number(), 5);

  EXPECT_TRUE(memo.erase({1}));
  Compiler erased(memo, ten);
  EXPECT_FALSE(memo.erase({1}));
  EXPECT_EQ(erased.finish(), 10);
  EXPECT_FALSE(memo.get({1}));
}

TEST(Cycles, AreNamedAcrossCaches) {
  Memo<std::string, int> modules;
  LruCache<int, int> kernels;
  const auto inner = [&] { return *modules.get_or_compile("attention", [] { return 0; }); };
  try {
    modules.get_or_compile("attention", [&] { return *kernels.get_or_compile(42, inner); });
    FAIL() << "no error";
  } catch (const CycleError& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "attention -> 42 -> attention", error.what());
  }
}

}  // namespace
}  // namespace hotstart::test
