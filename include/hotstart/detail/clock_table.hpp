#pragma once

// A hash table of nodes, read without a lock and written under its owner's, that evicts by CLOCK.
//
// - Buckets are probed linearly and at most half full. A writer may hide a node for a moment while
//   it moves it, so only a lookup under the lock can be sure of a miss.
// - A reader pins a node, then checks that the bucket still holds it, and only then looks inside.
// - CLOCK's bit is in the bucket. Setting it is a full fence, so a node whose bit has been clear
//   for a while can be evicted without fencing the readers.
// - Outgrown arrays are emptied but kept, for readers still in them. Together they are smaller
//   than the current one.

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

  /// Finds a node and counts the hit, without the lock. It may overlook one.
  template <class Match>
  [[gnu::always_inline]] Hold try_hit(std::uint64_t hash, const Match& match) {
    // In this order, the array is at least as large as the shift says.
    const unsigned shift = shift_.load(std::memory_order_acquire);
    Bucket* const buckets = buckets_.load(std::memory_order_acquire);
    std::size_t index = hash >> shift;
    do {
      Bucket& bucket = buckets[index];
      const std::uintptr_t word = bucket.word.load(std::memory_order_relaxed);
      if (bucket.hash.load(std::memory_order_relaxed) == hash) [[likely]] {
        Reader& reader = *this_reader;
        Handle handle(pin(reader, bucket, word));
        if (handle && match(*handle.node())) [[likely]] {
          std::atomic<std::uint64_t>& hits = this_reader->hits[counter_];
          hits.store(hits.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
          return handle.leak();
        }
      }
      if (word == 0) break;
      index = (index + 1) & (UINT64_MAX >> shift);
    } while (index != hash >> shift);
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

  /// Those of `try_hit`.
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
    return reinterpret_cast<Node*>(word & ~kUsed);  // NOLINT(performance-no-int-to-ptr): tagged
  }

  /// A hold on the node in `bucket`, or none.
  [[gnu::always_inline]] Hold pin(const Reader& reader, Bucket& bucket,
                                  std::uintptr_t word) const noexcept {
    Pin& pin = *reader.pin;
    if ((word & kUsed) != 0 && counter_ < reader.inline_limit.load(std::memory_order_relaxed) &&
        pin.node.load(std::memory_order_acquire) == nullptr) [[likely]] {
      pin.node.store(node_in(word), std::memory_order_release);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (bucket.word.load(std::memory_order_acquire) == word) [[likely]] {
        return {node_in(word), &pin};
      }
      unpin(pin);
    }
    return pin_with_fence(bucket);
  }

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
  std::array<Bucket, 2> first_array_;

  /// The oldest node of a ring.
  alignas(kCacheLine) Node* hand_ = nullptr;
  std::size_t capacity_;
  std::size_t size_ = 0;
  std::size_t weight_ = 0;
  std::uint64_t evictions_ = 0;
  std::uint64_t hits_before_;
  std::vector<std::vector<Bucket>> arrays_;
};

}  // namespace hotstart::detail
