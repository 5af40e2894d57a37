// A user's shared object, which reaches the library through what libhotstart.so exports.

#include "hotstart/lru_cache.hpp"
#include "hotstart/memo.hpp"

/// Makes `hits` hits, and returns how many were counted.
extern "C" __attribute__((visibility("default"))) int count_hits(int hits) {
  hotstart::Memo<int, int> memo(1);
  hotstart::LruCache<int, int> lru(1);
  for (int lookup = 0; lookup <= hits; ++lookup) {
    memo.get_or_compile(1, [] { return 1; });
    lru.get_or_compile(1, [] { return 1; });
  }
  const auto counted = memo.stats().hits;
  const auto held = memo.get(1);
  memo.put(2, 2);
  const bool sound = *held == 1 && !memo.erase(1) && lru.stats().hit_rate() > 0;
  return sound ? static_cast<int>(counted) : -1;
}
