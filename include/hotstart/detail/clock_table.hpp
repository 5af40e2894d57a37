#pragma once

// A hash table of nodes, read without a lock and written under its owner's, that evicts by CLOCK.
//
// - Buckets are probed linearly and at most a quarter full. A writer may hide a node for a moment
// while
//   it moves it, so only a lookup under the lock can be sure of a miss.
// - Each array ends in one more bucket, always empty, which stops a probe that does not wrap.
// - A reader pins a node, then checks that the bucket still holds it, and only then looks inside.
// - CLOCK's bit is in the bucket. Setting it is a full fence, so a node whose bit has been clear
//   for a while can be evicted without fencing the readers.
// - Outgrown arrays are emptied but kept, for readers still in them. Together they are about
//   the size of the current one.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "hotstart/detail/export.hpp"
#include "hotstart/detail/handle.hpp"
#include "hotstart/detail/reader.hpp"

namespace hotstart::detail {

/// Nodes taken out of a table. The destructor destroys those that nobody holds, so it must run
/// after the table's lock is released.
class HOTSTART_API Retired {
 public:
  Retired() = default;
  Retired(const Retired&) = delete;
  Retired& operator=(const Retired&) = delete;
  ~Retired();

  void add(Node& node) noexcept { node.next = std::exchange(first_, &node); }

 private:
  Node* first_ = nullptr;
};

class HOTSTART_API ClockTable {
 public:
  explicit ClockTable(std::size_t capacity);
  ClockTable(const ClockTable&) = delete;
  ClockTable& operator=(const ClockTable&) = delete;
  /// It must be empty by then.
  ~ClockTable();

  /// Every `hash` below has been through this. The top bits choose the bucket, and `std::hash` of
  /// an integer or a pointer has none of its own.
  static constexpr std::uint64_t spread(std::uint64_t hash) noexcept {
    return hash * 0x9E3779B97F4A7C15U;
  }

  /// The common case of `hit`, and small enough to inline: the node has been hit before, and no
  /// other on the way has its hash.
  template <class Match>
  [[gnu::always_inline]] Hold quick_hit(std::uint64_t hash, const Match& match) {
    // In this order, the array is at least as large as the shift says.
    const std::size_t index = hash >> shift_.load(std::memory_order_acquire);
    const Bucket* bucket = buckets_.load(std::memory_order_acquire) + index;
    for (; unlikely(bucket->hash.load(std::memory_order_relaxed) != hash); ++bucket) {
      if (bucket->word.load(std::memory_order_relaxed) == 0) return {};
    }

    const std::uintptr_t word = bucket->word.load(std::memory_order_relaxed);
    const Reader& reader = *this_reader;
    Pin* const pin = reader.pin;
    if (unlikely((word & kUsed) == 0) ||
        unlikely(counter_ >= reader.inline_limit.load(std::memory_order_relaxed)) ||
        unlikely(pin->node.load(std::memory_order_acquire) != nullptr)) {
      return {};
    }
    Handle handle(Hold{node_in(word), pin});
    if (pin == nullptr || !handle) __builtin_unreachable();
    pin->node.store(handle.node(), std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (unlikely(bucket->word.load(std::memory_order_acquire) != word) ||
        unlikely(!match(*handle.node()))) {
      return {};
    }
    count_hit(reader);
    return handle.leak();
  }

  /// Finds a node and counts the hit, without the lock. It may overlook one.
  template <class Match>
  Hold hit(std::uint64_t hash, const Match& match) {
    const unsigned shift = shift_.load(std::memory_order_acquire);
    Bucket* const buckets = buckets_.load(std::memory_order_acquire);
    const std::size_t last = UINT64_MAX >> shift;
    for (std::size_t step = 0; step <= last; ++step) {
      Bucket& bucket = buckets[((hash >> shift) + step) & last];
      if (bucket.word.load(std::memory_order_relaxed) == 0) break;
      if (bucket.hash.load(std::memory_order_relaxed) != hash) continue;
      Handle handle(pin_with_fence(bucket));
      if (!handle || !match(*handle.node())) continue;
      count_hit(*this_reader);
      return handle.leak();
    }
    return {};
  }

  // All that follows needs the lock.

  template <class Match>
  [[nodiscard]] Node* find(std::uint64_t hash, const Match& match) const {
    for (std::size_t index = home(hash);; index = after(index)) {
      Node* const node = node_in(at(index).word.load(std::memory_order_relaxed));
      if (node == nullptr) return nullptr;
      if (at(index).hash.load(std::memory_order_relaxed) == hash && match(*node)) return node;
    }
  }

  /// Spares `node` from the next round of eviction.
  void touch(const Node& node) noexcept;
  /// Takes a reference to `node` and evicts others until it fits, unless it never can.
  void insert(Node& node, Retired& retired);
  void remove(Node& node, Retired& retired) noexcept;
  /// Resets the counts too.
  void clear(Retired& retired) noexcept;

  /// Those made without the lock.
  [[nodiscard]] std::uint64_t hits() const noexcept;
  [[nodiscard]] std::uint64_t evictions() const noexcept { return evictions_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t weight() const noexcept { return weight_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

 private:
  struct Bucket {
    /// The node's address, with kUsed; 0 if empty.
    std::atomic<std::uintptr_t> word{0};
    std::atomic<std::uint64_t> hash{0};
  };

  static constexpr std::uintptr_t kUsed = 1;

  static Node* node_in(std::uintptr_t word) noexcept {
    return reinterpret_cast<Node*>(word & ~kUsed);
  }

  // g++ 12 loses [[unlikely]] on a condition of several parts.
  [[gnu::always_inline]] static bool unlikely(bool condition) noexcept {
    return __builtin_expect(static_cast<long>(condition), 0) != 0;
  }

  void count_hit(const Reader& reader) const noexcept {
    std::atomic<std::uint64_t>& hits = reader.hits[counter_];
    hits.store(hits.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  /// A hold on the node in `bucket`, which it marks as used; or none.
  Hold pin_with_fence(Bucket& bucket) const noexcept;

  [[nodiscard]] Bucket& at(std::size_t index) const noexcept {
    return buckets_.load(std::memory_order_relaxed)[index];
  }
  [[nodiscard]] std::size_t home(std::uint64_t hash) const noexcept {
    return hash >> shift_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t mask() const noexcept { return home(UINT64_MAX); }
  [[nodiscard]] std::size_t after(std::size_t index) const noexcept { return (index + 1) & mask(); }
  [[nodiscard]] std::size_t index_of(const Node& node) const noexcept;

  void place(std::uint64_t hash, std::uintptr_t word) noexcept;
  void grow();
  void evict_one(Retired& retired) noexcept;

  // Readers share this line, and it changes only when the table grows.
  alignas(kCacheLine) std::atomic<Bucket*> buckets_;
  std::atomic<unsigned> shift_{63};
  std::size_t counter_;

  /// The oldest node of a ring.
  alignas(kCacheLine) Node* hand_ = nullptr;
  std::size_t capacity_;
  std::size_t size_ = 0;
  std::size_t weight_ = 0;
  std::uint64_t evictions_ = 0;
  std::uint64_t hits_before_;
  std::array<Bucket, 3> first_array_;
  std::vector<std::vector<Bucket>> arrays_;
};

}  // namespace hotstart::detail
