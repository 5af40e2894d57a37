#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "hotstart/detail/clock_table.hpp"
#include "hotstart/detail/handle.hpp"
#include "hotstart/detail/single_flight.hpp"

namespace hotstart {

struct MemoStats {
  /// Lookups that returned a value without compiling it, those that waited for it included.
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::size_t size = 0;
  std::size_t weight = 0;
  std::size_t capacity = 0;
};

/// Compiles each key once per process, for live objects that cannot be serialized. A hit takes no
/// lock and writes no shared cache line; for that, eviction only approximates LRU.
///
/// Every method may be called from any thread, from a compile, from a value's destructor and in
/// the child of a fork. `Hash` and `Eq` are default-constructed, and `Eq` may run under the lock.
template <class K, class V, class Hash = std::hash<K>, class Eq = std::equal_to<K>>
class Memo {
  struct Item;

 public:
  /// Keeps a value alive through eviction, `clear` and the Memo's own end. It may be copied, moved
  /// to another thread and held for any time.
  class Ref {
   public:
    Ref() = default;

    explicit operator bool() const noexcept { return static_cast<bool>(handle_); }
    const V& operator*() const noexcept { return static_cast<const Item*>(handle_.node())->value; }
    const V* operator->() const noexcept { return std::addressof(**this); }

   private:
    friend class Memo;
    explicit Ref(detail::Hold hold) noexcept : handle_(hold) {}

    detail::Handle handle_;
  };

  /// Keeps at most `capacity` items or, with `weigh`, that much weight. An item weighs at least 1,
  /// and one that is heavier than `capacity` is returned but not kept.
  explicit Memo(std::size_t capacity = 16384,
                std::function<std::size_t(const K&, const V&)> weigh = {})
      : table_(capacity), weigh_(std::move(weigh)) {}
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo() { clear(); }

  /// Returns the value of `key`, calling `compile()` for it unless another thread already is. An
  /// exception from `compile` passes through and stores nothing; one of the waiters then tries.
  /// Throws CycleError if a compile needs its own result. `key` must not change during the call.
  template <class F>
  [[gnu::always_inline]] Ref get_or_compile(const K& key, F&& compile) {
    const std::uint64_t hash = hash_of(key);
    const detail::Hold hit = table_.quick_hit(hash, matches(key));
    return Ref(hit.node != nullptr ? hit
                                   : get_or_compile_slowly(key, hash, std::forward<F>(compile)));
  }

  /// Empty on a miss. Never waits for a compile.
  [[nodiscard, gnu::always_inline]] Ref get(const K& key) {
    const std::uint64_t hash = hash_of(key);
    const detail::Hold hit = table_.quick_hit(hash, matches(key));
    return Ref(hit.node != nullptr ? hit : get_slowly(key, hash));
  }

  /// Replaces the value of `key`. A compile of `key` that is under way will not store.
  void put(const K& key, V value) {
    const std::uint64_t hash = hash_of(key);
    const detail::Handle item = make_item(key, hash, [&]() -> V&& { return std::move(value); });
    detail::Retired retired;
    const auto lock = flights_.lock();
    flights_.abandon(key, hash);
    store(key, *item.node(), retired);
  }

  /// True if `key` had a value. A compile of `key` that is under way will not store.
  bool erase(const K& key) {
    const std::uint64_t hash = hash_of(key);
    detail::Retired retired;
    const auto lock = flights_.lock();
    flights_.abandon(key, hash);
    return remove(key, hash, retired);
  }

  /// Drops every value and resets the counters. Compiles that are under way return to their
  /// callers but do not store, and nobody waits for them any longer.
  void clear() {
    detail::Retired retired;
    const auto lock = flights_.lock();
    flights_.abandon_all();
    table_.clear(retired);
    locked_hits_ = 0;
    misses_ = 0;
  }

  [[nodiscard]] MemoStats stats() const {
    const auto lock = flights_.lock();
    return {.hits = table_.hits() + locked_hits_,
            .misses = misses_,
            .evictions = table_.evictions(),
            .size = table_.size(),
            .weight = table_.weight(),
            .capacity = table_.capacity()};
  }

 private:
  struct Item final : detail::Node {
    template <class F>
    Item(K own_key, F&& make) : key(std::move(own_key)), value(std::forward<F>(make)()) {}

    K key;
    V value;
  };

  static std::uint64_t hash_of(const K& key) { return detail::ClockTable::spread(Hash{}(key)); }

  static auto matches(const K& key) {
    return
        [&key](const detail::Node& node) { return Eq{}(static_cast<const Item&>(node).key, key); };
  }

  template <class F>
  detail::Handle make_item(const K& key, std::uint64_t hash, F&& make) const {
    auto* const item = new Item(key, std::forward<F>(make));
    detail::Handle handle(detail::Hold{item, nullptr});
    item->hash = hash;
    if (weigh_) item->weight = std::max<std::size_t>(weigh_(item->key, item->value), 1);
    return handle;
  }

  template <class F>
  [[gnu::noinline]] detail::Hold get_or_compile_slowly(const K& key, std::uint64_t hash,
                                                       F&& compile) {
    if (const detail::Hold hit = table_.hit(hash, matches(key)); hit.node != nullptr) return hit;
    detail::Retired retired;
    return flights_
        .run(
            key, hash, [&] { return look(key, hash); },
            [&](const detail::Handle& found) { count(found); },
            [&] { return make_item(key, hash, std::forward<F>(compile)); },
            [&](const detail::Handle& item) { store(key, *item.node(), retired); })
        .leak();
  }

  [[gnu::noinline]] detail::Hold get_slowly(const K& key, std::uint64_t hash) {
    if (const detail::Hold hit = table_.hit(hash, matches(key)); hit.node != nullptr) return hit;
    const auto lock = flights_.lock();
    detail::Handle found = look(key, hash);
    count(found);
    return found.leak();
  }

  // These four need the lock.

  detail::Handle look(const K& key, std::uint64_t hash) {
    detail::Node* const node = table_.find(hash, matches(key));
    if (node != nullptr) table_.touch(*node);
    return detail::Handle(detail::retain(node));
  }

  void count(const detail::Handle& found) noexcept { ++(found ? locked_hits_ : misses_); }

  void store(const K& key, detail::Node& item, detail::Retired& retired) {
    remove(key, item.hash, retired);
    table_.insert(item, retired);
  }

  bool remove(const K& key, std::uint64_t hash, detail::Retired& retired) {
    detail::Node* const node = table_.find(hash, matches(key));
    if (node != nullptr) table_.remove(*node, retired);
    return node != nullptr;
  }

  detail::ClockTable table_;
  detail::SingleFlight<K, Eq, detail::Handle> flights_;
  std::function<std::size_t(const K&, const V&)> weigh_;
  std::uint64_t locked_hits_ = 0;
  std::uint64_t misses_ = 0;
};

}  // namespace hotstart
