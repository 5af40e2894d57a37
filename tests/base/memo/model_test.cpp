// Each cache against a plain vector that does the same, over random sequences of calls.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "hotstart/lru_cache.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::test {
namespace {

/// Gives each three keys one hash.
struct PoorHash {
  std::size_t operator()(int key) const { return static_cast<std::size_t>(key / 3); }
};

/// Makes keys share buckets but not hashes: Memo marks as used whatever it has to compare.
struct ScatteredHash {
  std::size_t operator()(int key) const { return std::hash<double>{}(key); }
};

int below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

struct LruModel {
  struct Item {
    int key;
    std::uint64_t id;
    std::uint64_t hits;
  };

  const Item* get(int key) {
    ++lookups;
    const auto found = std::ranges::find(items, key, &Item::key);
    if (found == items.end()) return nullptr;
    ++hits;
    ++found->hits;
    std::rotate(items.begin(), found, found + 1);
    return items.data();
  }

  std::uint64_t get_or_compile(int key) {
    if (const Item* const found = get(key)) return found->id;
    items.insert(items.begin(), {key, compiles, 0});
    if (items.size() > capacity) items.pop_back();
    return compiles++;
  }

  std::size_t capacity;
  std::vector<Item> items{};
  std::uint64_t compiles = 0;
  std::uint64_t lookups = 0;
  std::uint64_t hits = 0;
};

void check_stats(const LruStats& stats, const LruModel& model) {
  RC_ASSERT(stats.size == model.items.size());
  RC_ASSERT(stats.compiles == model.compiles);
  RC_ASSERT(stats.lookups == model.lookups);
  RC_ASSERT(stats.hits == model.hits);
  RC_ASSERT(std::ranges::equal(stats.item_hits, model.items, {}, {}, &LruModel::Item::hits));
}

void step(LruCache<int, int, PoorHash>& cache, LruModel& model) {
  const int key = below(10);
  const int call = below(40);
  if (call == 0) {
    cache.clear();
    model = {.capacity = model.capacity, .compiles = model.compiles};
  } else if (call < 5) {
    bool threw = false;
    try {
      cache.get_or_compile(key, []() -> int { throw std::domain_error("no"); });
    } catch (const std::domain_error&) {
      threw = true;
    }
    RC_ASSERT(threw == (model.get(key) == nullptr));
  } else if (call < 12) {
    RC_ASSERT(static_cast<bool>(cache.get(key)) == (model.get(key) != nullptr));
  } else {
    const auto ref = cache.get_or_compile(key, [&] { return key; });
    RC_ASSERT(*ref == key);
    RC_ASSERT(ref.id() == model.get_or_compile(key));
  }
  check_stats(cache.stats(), model);
}

TEST(LruCache, AgreesWithASimpleModel) {
  EXPECT_TRUE(rc::check([] {
    LruModel model{.capacity = static_cast<std::size_t>(below(8))};
    LruCache<int, int, PoorHash> cache(model.capacity);
    for (int steps = below(100); steps > 0; --steps) step(cache, model);
  }));
}

/// Second chance, over values that are their own weights.
struct ClockModel {
  struct Item {
    int key;
    int value;
    bool used;
  };

  static std::size_t weigh(int /*key*/, int value) { return static_cast<std::size_t>(value); }

  [[nodiscard]] int weight() const {
    int sum = 0;
    for (const Item& item : items) sum += std::max(item.value, 1);
    return sum;
  }

  /// -1 for a miss.
  int get(int key) {
    const auto found = std::ranges::find(items, key, &Item::key);
    ++(found == items.end() ? misses : hits);
    if (found == items.end()) return -1;
    found->used = true;
    return found->value;
  }

  bool erase(int key) {
    return std::erase_if(items, [&](const Item& item) { return item.key == key; }) != 0;
  }

  void put(int key, int value) {
    erase(key);
    if (std::max(value, 1) > capacity) return;
    while (weight() + std::max(value, 1) > capacity) {
      const Item oldest = items.front();
      items.erase(items.begin());
      if (oldest.used) items.push_back({oldest.key, oldest.value, false});
    }
    items.push_back({key, value, false});
  }

  int capacity;
  std::vector<Item> items{};
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
};

void step(Memo<int, int, ScatteredHash>& memo, ClockModel& model) {
  const int key = below(30);
  const int value = below(6);
  const int call = below(100);
  if (call == 0) {
    memo.clear();
    model = {.capacity = model.capacity};
  } else if (call < 10) {
    RC_ASSERT(memo.erase(key) == model.erase(key));
  } else if (call < 25) {
    memo.put(key, value);
    model.put(key, value);
  } else if (call < 50) {
    const auto ref = memo.get(key);
    RC_ASSERT((ref ? *ref : -1) == model.get(key));
  } else {
    const int stored = model.get(key);
    if (stored < 0) model.put(key, value);
    RC_ASSERT(*memo.get_or_compile(key, [&] { return value; }) == (stored < 0 ? value : stored));
  }
  const MemoStats stats = memo.stats();
  RC_ASSERT(stats.hits == model.hits);
  RC_ASSERT(stats.misses == model.misses);
  RC_ASSERT(stats.size == model.items.size());
  RC_ASSERT(static_cast<int>(stats.weight) == model.weight());
}

TEST(Memo, AgreesWithASimpleModel) {
  EXPECT_TRUE(rc::check([] {
    ClockModel model{.capacity = below(50)};
    Memo<int, int, ScatteredHash> memo(static_cast<std::size_t>(model.capacity), ClockModel::weigh);
    for (int steps = below(200); steps > 0; --steps) step(memo, model);
  }));
}

}  // namespace
}  // namespace hotstart::test
