// The writer's half of pinning. Each race with a reader has the same shape: both sides store, then
// load what the other stored. The reader has only a compiler barrier in between, and membarrier(2)
// turns that into a fence when the writer needs one.
//
//   reader                           writer
//   set the pin; check the bucket    empty the bucket; FENCE; look at the pins
//   clear the pin; check `alert`     take a reference for the pin, set `alert`; FENCE; look again
//
// So a pinned node gets a reference in place of its pin, and whoever clears the pin drops it. No
// list of garbage waits for a later pass, and a pin holds up nothing but its own node.
//
// The fences only decide who sees whom. Every access to a value is ordered before its destruction
// by a release and an acquire on the pin or on the count, which ThreadSanitizer can follow.

#include "base/sync/readers.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "base/os/clock.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/detail/reader.hpp"

namespace hotstart::detail {
namespace {

// Four for handles that are moved, three more for those that stay in their scope, and the spare.
constexpr std::size_t kPins = 8;
constexpr std::size_t kMovablePins = 4;
// Far longer than a store can stay in a processor's buffer.
constexpr auto kDrainTime = std::chrono::milliseconds(20);

using Count = std::atomic<std::uint64_t>;
// Unused counts on both sides keep a thread's own off its neighbours' cache lines.
constexpr std::size_t kCountPadding = kCacheLine / sizeof(Count);

struct alignas(kCacheLine) Record : Reader {
  std::array<Pin, kPins> pins;
  std::size_t counters = 0;
  std::vector<Count> storage;
};

long membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0); }

/// Nodes that lost their last reference under the lock, to be destroyed after it.
class Graveyard {
 public:
  Graveyard() = default;
  Graveyard(const Graveyard&) = delete;
  Graveyard& operator=(const Graveyard&) = delete;
  ~Graveyard() {
    while (first_ != nullptr) delete std::exchange(first_, first_->next);
  }

  void release(Node* node) noexcept {
    if (node != nullptr && node->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      node->next = std::exchange(first_, node);
    }
  }

 private:
  Node* first_ = nullptr;
};

constinit Mutex mutex;
constinit std::atomic<std::uint64_t> current_round{1};
constinit Pin no_pin;
constinit Reader no_reader{.pin = &no_pin};
constinit thread_local bool exiting = false;

/// Every thread's record. All of it needs `mutex`.
class Registry {
 public:
  // Leaked, since other threads may still be reading at exit.
  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::size_t open_counter() {
    if (free_counters_.empty()) {
      free_counters_.reserve(std::bit_ceil(counters_ + 1));
      return counters_++;
    }
    const std::size_t counter = free_counters_.back();
    free_counters_.pop_back();
    return counter;
  }

  void close_counter(std::size_t counter) noexcept { free_counters_.push_back(counter); }

  [[nodiscard]] std::uint64_t read_counter(std::size_t counter) const noexcept {
    std::uint64_t sum = 0;
    for (const Record& record : records_) {
      if (counter < record.counters) sum += record.hits[counter].load(std::memory_order_relaxed);
    }
    return sum;
  }

  Record& join() {
    if (!idle_.empty()) {
      Record& record = *idle_.back();
      idle_.pop_back();
      return record;
    }
    if (records_.empty()) {
      const long commands = membarrier(MEMBARRIER_CMD_QUERY);
      asymmetric_ = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
    }
    idle_.reserve(std::bit_ceil(records_.size() + 1));
    busy_.reserve(idle_.capacity() * kPins);
    Record& record = records_.emplace_back();
    record.pin = record.pins.data();
    for (Pin& pin : std::span(record.pins).first(kMovablePins)) pin.movable = true;
    for (Pin& pin : record.pins) pin.alert = !asymmetric_;
    return record;
  }

  void leave(Record& record) noexcept { idle_.push_back(&record); }

  void add_counters(Record& record) const {
    const std::size_t counters = std::bit_ceil(std::max(counters_, kCountPadding));
    std::vector<Count> storage(counters + (2 * kCountPadding));
    Count* const hits = &storage[kCountPadding];
    for (std::size_t i = 0; i < record.counters; ++i) hits[i] = record.hits[i].load();
    record.storage = std::move(storage);
    record.hits = hits;
    record.counters = counters;
    record.inline_limit = asymmetric_ ? counters : 0;
  }

  /// Gives each pin on one of these nodes a reference of its own.
  void pay_pins(Node* first, std::uint64_t exposed_in, Graveyard& graveyard) noexcept {
    const std::size_t own = this_reader != &no_reader ? 1 : 0;
    if (exposed_in == current_round && records_.size() - idle_.size() > own) fence();

    busy_.clear();
    for (Record& record : records_) {
      for (Pin& pin : record.pins) {
        if (const Node* const node = pin.node.load()) busy_.emplace_back(&pin, node);
      }
    }
    bool paid = false;
    for (Node* node = first; node != nullptr; node = node->next) {
      for (const auto& [pin, pinned] : busy_) {
        if (pinned != node) continue;
        graveyard.release(pin->owed.exchange(retain(node).node));
        pin->alert = true;
        paid = true;
      }
    }
    if (!paid) return;
    fence();
    for (const auto& [pin, pinned] : busy_) collect(*pin, graveyard);
  }

  /// Takes back the reference of a pin that has let go of its node.
  void collect(Pin& pin, Graveyard& graveyard) const noexcept {
    if (pin.owed.load() == pin.node.load()) return;
    graveyard.release(pin.owed.exchange(nullptr));
    pin.alert = !asymmetric_;
  }

 private:
  void fence() noexcept {
    ++current_round;
    if (!asymmetric_ || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) return;
    // Registering takes milliseconds in a process with threads, so it waits for the first need.
    if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 &&
        membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) {
      return;
    }
    // A sandbox has closed since the first hit. Readers fence for themselves from now on, and time
    // has to do it for those that are halfway through.
    asymmetric_ = false;
    for (Record& record : records_) {
      record.inline_limit = 0;
      for (Pin& pin : record.pins) pin.alert = true;
    }
    os::sleep_for(kDrainTime);
  }

  // In the child of a fork, the records of the parent's other threads stay as they are: the
  // handles behind their pins may still be reachable.
  std::deque<Record> records_;
  // These three have their room reserved, so that letting go of something never allocates.
  std::vector<Record*> idle_;
  std::vector<std::pair<Pin*, const Node*>> busy_;
  std::vector<std::size_t> free_counters_;
  std::size_t counters_ = 0;
  bool asymmetric_ = false;
};

/// Hands the thread's record on when the thread ends.
struct Membership {
  Membership() = default;
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership() {
    exiting = true;
    if (this_reader == &no_reader) return;
    const std::lock_guard lock(mutex);
    Registry::get().leave(static_cast<Record&>(*std::exchange(this_reader, &no_reader)));
  }
};

Record* own_record(std::size_t counter) noexcept {
  if (exiting) return nullptr;
  try {
    if (this_reader == &no_reader) {
      thread_local const Membership membership;
      const std::lock_guard lock(mutex);
      this_reader = &Registry::get().join();
    }
    auto* const record = static_cast<Record*>(this_reader);
    if (counter >= record->counters) {
      const std::lock_guard lock(mutex);
      Registry::get().add_counters(*record);
    }
    return record;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

constinit thread_local Reader* this_reader = &no_reader;

Node::~Node() = default;

void Node::release() noexcept { Graveyard().release(this); }

void settle(Pin& pin) noexcept {
  pin.node.fetch_add(0);  // The reader's own fence, where the writer has none to give.
  if (pin.owed.load() == nullptr) return;
  Graveyard graveyard;
  const std::lock_guard lock(mutex);
  Registry::get().collect(pin, graveyard);
}

std::size_t open_counter() {
  const std::lock_guard lock(mutex);
  return Registry::get().open_counter();
}

void close_counter(std::size_t counter) noexcept {
  const std::lock_guard lock(mutex);
  Registry::get().close_counter(counter);
}

std::uint64_t read_counter(std::size_t counter) noexcept {
  const std::lock_guard lock(mutex);
  return Registry::get().read_counter(counter);
}

FreePin find_free_pin(std::size_t counter) noexcept {
  Record* const record = own_record(counter);
  if (record == nullptr) return {};
  for (Pin& pin : record->pins) {
    if (pin.node.load(std::memory_order_acquire) != nullptr) continue;
    const bool spare = &pin == &record->pins.back();
    if (!spare) record->pin = &pin;
    return {.pin = &pin, .spare = spare};
  }
  return {};
}

std::uint64_t fence_round() noexcept { return current_round; }

void retire(Node* first) noexcept {
  Graveyard graveyard;
  std::uint64_t exposed_in = 0;
  for (const Node* node = first; node != nullptr; node = node->next) {
    exposed_in = std::max(exposed_in, node->exposed_in);
  }
  if (exposed_in != 0) {
    const std::lock_guard lock(mutex);
    Registry::get().pay_pins(first, exposed_in, graveyard);
  }
  while (first != nullptr) graveyard.release(std::exchange(first, first->next));
}

}  // namespace hotstart::detail
