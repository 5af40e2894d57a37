// A hit of Memo against an unlocked map and three concurrent caches. Each contender holds the same
// 1,024 keys, is asked for them in the same random order, and reads the value it finds.

#define TBB_PREVIEW_CONCURRENT_LRU_CACHE 1

#include <fmt/core.h>
#include <oneapi/tbb/concurrent_lru_cache.h>
#include <rocksdb/cache.h>
#if __has_include(<rocksdb/advanced_cache.h>)
#include <rocksdb/advanced_cache.h>
#endif

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hotstart/memo.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

using Word = std::uint64_t;

constexpr std::size_t kKeys = 1024;
constexpr std::size_t kCapacity = 2 * kKeys;
// Too long for a branch predictor to learn.
constexpr std::size_t kOrderLength = std::size_t{1} << 18;
constexpr int kRounds = 15;

Word compile(Word key) { return ~key; }

// Each contender is inlined into its loop, so that none pays for a call that another is spared.

class Ours {
 public:
  [[gnu::always_inline]] Word operator()(Word key) {
    return *memo_.get_or_compile(key, [key] { return compile(key); });
  }

 private:
  Memo<Word, Word> memo_{kCapacity};
};

class UnlockedMap {
 public:
  [[gnu::always_inline]] Word operator()(Word key) {
    const auto found = map_.find(key);
    return found != map_.end() ? found->second : add(key);
  }

 private:
  [[gnu::noinline]] Word add(Word key) { return map_[key] = compile(key); }

  std::unordered_map<Word, Word> map_;
};

class MutexLru {
 public:
  [[gnu::always_inline]] Word operator()(Word key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      order_.splice(order_.begin(), order_, found->second);
      return found->second->second;
    }
    if (order_.size() == kCapacity) {
      index_.erase(order_.back().first);
      order_.pop_back();
    }
    index_[key] = order_.emplace(order_.begin(), key, compile(key));
    return order_.front().second;
  }

 private:
  std::mutex mutex_;
  std::list<std::pair<Word, Word>> order_;
  std::unordered_map<Word, decltype(order_)::iterator> index_;
};

class TbbLru {
 public:
  [[gnu::always_inline]] Word operator()(Word key) { return cache_[key].value(); }

 private:
  tbb::concurrent_lru_cache<Word, Word> cache_{compile, kCapacity};
};

class HyperClock {
 public:
  [[gnu::always_inline]] Word operator()(Word key) {
    const std::array<Word, 2> padded{key, key};  // It takes keys of 16 bytes only.
    const rocksdb::Slice slice(reinterpret_cast<const char*>(padded.data()), sizeof(padded));
    rocksdb::Cache::Handle* handle = cache_->Lookup(slice);
    if (handle == nullptr) handle = add(slice, key);
    const Word value = *static_cast<const Word*>(cache_->Value(handle));
    cache_->Release(handle);
    return value;
  }

 private:
  rocksdb::Cache::Handle* add(const rocksdb::Slice& slice, Word key) {
    if (values_.size() == kKeys) throw std::logic_error("HyperClockCache lost a key");
    rocksdb::Cache::Handle* handle = nullptr;
    Word* const value = &values_.emplace_back(compile(key));
#if __has_include(<rocksdb/advanced_cache.h>)
    static const rocksdb::Cache::CacheItemHelper helper(rocksdb::CacheEntryRole::kMisc);
    const rocksdb::Status status = cache_->Insert(slice, value, &helper, 1, &handle);
#else
    const rocksdb::Status status =
        cache_->Insert(slice, value, 1, [](const rocksdb::Slice&, void*) {}, &handle);
#endif
    if (!status.ok()) throw std::runtime_error(status.ToString());
    return handle;
  }

  std::list<Word> values_;
  std::shared_ptr<rocksdb::Cache> cache_ =
      rocksdb::HyperClockCacheOptions(kCapacity, 1, -1, false, nullptr,
                                      rocksdb::kDontChargeCacheMetadata)
          .MakeSharedCache();
};

/// The mean nanoseconds of a lookup while `threads` threads go through `order` at once.
template <class Contender>
double time_hits(Contender& contender, const std::vector<Word>& order, std::size_t threads) {
  std::atomic<std::size_t> ready{0};
  std::vector<double> times(threads);
  const auto work = [&](std::size_t thread) {
    keep(contender(order.front()));
    ++ready;
    while (ready != threads) std::this_thread::yield();
    // Half the order each, so that the threads do not move in step.
    const std::size_t calls = order.size() / 2;
    times[thread] = time_calls(
        calls, [&contender, key = &order[thread * calls]]() mutable { keep(contender(*key++)); });
  };
  {
    // Even one runs on a thread of its own: glibc's mutex is not atomic until there is a second.
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) workers.emplace_back(work, thread);
  }
  return std::reduce(times.begin(), times.end()) / static_cast<double>(threads);
}

template <class... Contenders>
void fill(const std::vector<Word>& keys, Contenders&... contenders) {
  for (const Word key : keys) {
    if (((contenders(key) != compile(key)) || ...)) throw std::logic_error("a wrong value");
  }
}

std::vector<Word> draw(const std::vector<Word>& keys, std::mt19937_64& random) {
  std::vector<Word> order(kOrderLength);
  for (Word& key : order) key = keys[random() % keys.size()];
  return order;
}

void compare_hits(const std::string& title, const std::vector<Word>& keys,
                  const std::vector<Word>& order) {
  Ours memo;
  UnlockedMap map;
  MutexLru list;
  TbbLru tbb;
  HyperClock clock;
  fill(keys, memo, map, list, tbb, clock);
  for (const std::size_t threads : {1, 2}) {
    const auto timed = [&](auto& contender) {
      return [&] { return time_hits(contender, order, threads); };
    };
    const auto [ours, unlocked, locked, tbb_time, clock_time] =
        best_of(kRounds, timed(memo), timed(map), timed(list), timed(tbb), timed(clock));
    const std::string name =
        fmt::format("Memo hit, {}, {} thread{}", title, threads, threads == 1 ? "" : "s");
    report({name, "ns", ours, "std::unordered_map::find", unlocked, 2.0});
    report({name, "ns", ours, "mutex-and-list LRU", locked, 1.0});
    report({name, "ns", ours, "tbb::concurrent_lru_cache", tbb_time, 1.0});
    report({name, "ns", ours, "rocksdb::HyperClockCache", clock_time, 1.0});
  }
}

void compare_evictions(std::mt19937_64& random) {
  Memo<Word, Word> memo(kCapacity);
  MutexLru list;
  const auto [ours, theirs] = best_times(
      kRounds, 20 * kCapacity,
      [&] {
        const Word key = random();
        memo.put(key, compile(key));
      },
      [&] { keep(list(random())); });
  report({"Memo put with eviction", "ns", ours, "mutex-and-list LRU", theirs});
}

}  // namespace
}  // namespace hotstart::bench

int main() {
  namespace bench = hotstart::bench;
  std::mt19937_64 random(1);
  std::vector<bench::Word> keys(bench::kKeys);
  for (bench::Word& key : keys) key = random();
  bench::compare_hits("1,024 random keys", keys, bench::draw(keys, random));

  // The map's best case: no two keys share a bucket.
  std::iota(keys.begin(), keys.end(), 0);
  bench::compare_hits("1,024 consecutive keys", keys, bench::draw(keys, random));
  bench::compare_hits("one hot key", keys, bench::draw({keys.back()}, random));
  bench::compare_evictions(random);
}
