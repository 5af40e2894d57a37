#include "hotstart/detail/clock_table.hpp"

#include <span>

#include "base/sync/readers.hpp"

namespace hotstart::detail {

Retired::~Retired() { retire(first_); }

ClockTable::ClockTable(std::size_t capacity)
    : counter_(open_counter()), capacity_(capacity), hits_before_(read_counter(counter_)) {
  buckets_ = first_array_.data();
}

ClockTable::~ClockTable() { close_counter(counter_); }

Hold ClockTable::pin_with_fence(Bucket& bucket) const noexcept {
  const auto [pin, spare] = find_free_pin(counter_);
  std::uintptr_t word = bucket.word.load(std::memory_order_relaxed);
  if (pin == nullptr || word == 0) return {};

  const Hold hold{node_in(word), pin};
  const std::uintptr_t used = word | kUsed;
  pin->node.store(hold.node);
  word = bucket.word.load();
  if (word == (used & ~kUsed) && bucket.word.compare_exchange_strong(word, used)) word = used;
  if (word != used) {
    drop(hold);
    return {};
  }
  return spare ? counted(hold) : hold;
}

void ClockTable::touch(const Node& node) noexcept { at(index_of(node)).word.fetch_or(kUsed); }

void ClockTable::insert(Node& node, Retired& retired) {
  if (node.weight > capacity_) return;
  while (node.weight > capacity_ - weight_) evict_one(retired);
  // Most of the time of a hit is mispredicted probes: a quarter full is much faster than half.
  if (size_ > mask() / 4) grow();

  if (hand_ == nullptr) hand_ = node.previous = &node;
  node.next = hand_;
  node.previous = hand_->previous;
  node.previous->next = hand_->previous = &node;
  ++size_;
  weight_ += node.weight;
  place(node.hash, reinterpret_cast<std::uintptr_t>(retain(&node).node));
}

void ClockTable::remove(Node& node, Retired& retired) noexcept {
  std::size_t hole = index_of(node);
  if ((at(hole).word.exchange(0) & kUsed) != 0) node.exposed_in = fence_round();

  // Close the gap, so that there are no tombstones and probes stay short for ever.
  for (std::size_t index = after(hole); at(index).word.load() != 0; index = after(index)) {
    const std::uint64_t hash = at(index).hash.load(std::memory_order_relaxed);
    if (((index - home(hash)) & mask()) < ((index - hole) & mask())) continue;
    at(hole).hash.store(hash, std::memory_order_relaxed);
    at(hole).word.store(at(index).word.exchange(0), std::memory_order_release);
    hole = index;
  }

  node.previous->next = node.next;
  node.next->previous = node.previous;
  if (hand_ == &node) hand_ = size_ > 1 ? node.next : nullptr;
  --size_;
  weight_ -= node.weight;
  retired.add(node);
}

void ClockTable::clear(Retired& retired) noexcept {
  // Newest first, which leaves each probe sequence with nothing to close up.
  while (hand_ != nullptr) remove(*hand_->previous, retired);
  evictions_ = 0;
  hits_before_ = read_counter(counter_);
}

std::uint64_t ClockTable::hits() const noexcept { return read_counter(counter_) - hits_before_; }

std::size_t ClockTable::index_of(const Node& node) const noexcept {
  std::size_t index = home(node.hash);
  while (node_in(at(index).word.load(std::memory_order_relaxed)) != &node) index = after(index);
  return index;
}

void ClockTable::place(std::uint64_t hash, std::uintptr_t word) noexcept {
  std::size_t index = home(hash);
  while (at(index).word.load(std::memory_order_relaxed) != 0) index = after(index);
  at(index).hash.store(hash, std::memory_order_relaxed);
  at(index).word.store(word, std::memory_order_release);
}

void ClockTable::grow() {
  const std::span<Bucket> old(&at(0), mask() + 1);
  buckets_ = arrays_.emplace_back((old.size() * 2) + 1).data();
  --shift_;
  for (Bucket& bucket : old) {
    if (bucket.word.load(std::memory_order_relaxed) == 0) continue;
    place(bucket.hash.load(std::memory_order_relaxed), bucket.word.exchange(0));
  }
}

void ClockTable::evict_one(Retired& retired) noexcept {
  // One turn at most: readers can set the bits again as fast as the hand clears them.
  for (std::size_t spared = 0; spared < size_; ++spared) {
    std::atomic<std::uintptr_t>& word = at(index_of(*hand_)).word;
    if ((word.load(std::memory_order_relaxed) & kUsed) == 0) break;
    word.fetch_and(~kUsed);
    hand_->exposed_in = fence_round();
    hand_ = hand_->next;
  }
  remove(*hand_, retired);
  ++evictions_;
}

}  // namespace hotstart::detail
