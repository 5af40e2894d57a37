#pragma once

// What keeps a value alive: a count in its node, or a pin (a hazard pointer) of the thread that
// found it. A pin is written with plain stores to that thread's own cache lines, and the rare
// writer pays for the fence instead. src/base/sync/readers.cpp has the writer's half of the
// protocol.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hotstart/detail/export.hpp"

namespace hotstart::detail {

/// The part of an item that does not depend on its types. It starts with one reference.
struct HOTSTART_API Node {
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node();

  /// Drops a reference, and destroys the node with the last one.
  void release() noexcept;

  std::atomic<std::size_t> references{1};
  // The rest belongs to whoever holds the table's lock.
  Node* previous = nullptr;
  Node* next = nullptr;
  std::size_t weight = 1;
  std::uint64_t hash = 0;
  /// The `fence_round` in which a reader could last pin it without a fence; 0 if none ever could.
  std::uint64_t exposed_in = 0;
};

/// One thread sets it, and any thread may clear it. Pins are never freed.
struct Pin {
  std::atomic<Node*> node{nullptr};
  /// A reference taken on this pin's behalf when its node left the table.
  std::atomic<Node*> owed{nullptr};
  /// Clearing the pin is not enough: something is owed, or this system needs a real fence.
  std::atomic<bool> alert{false};
  /// Whether a handle keeps it when moved. Handles that are moved tend to be stored for long, so
  /// only some pins may go with them.
  bool movable = false;
};

HOTSTART_API void settle(Pin& pin) noexcept;

inline void unpin(Pin& pin) noexcept {
  pin.node.store(nullptr, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (pin.alert.load(std::memory_order_relaxed)) [[unlikely]] {
    settle(pin);
  }
}

/// A claim on `node`: by `pin`, or without one by a reference. Trivial, to travel in registers.
struct Hold {
  Node* node = nullptr;
  Pin* pin = nullptr;
};

/// Takes one more reference to a node that is alive, if there is a node.
inline Hold retain(Node* node) noexcept {
  if (node != nullptr) node->references.fetch_add(1, std::memory_order_relaxed);
  return {node, nullptr};
}

inline void drop(Hold hold) noexcept {
  if (hold.pin != nullptr) [[likely]] {
    unpin(*hold.pin);
  } else if (hold.node != nullptr) {
    hold.node->release();
  }
}

/// Trades a pin for a reference.
inline Hold counted(Hold hold) noexcept {
  const Hold result = retain(hold.node);
  drop(hold);
  return result;
}

/// Owns a Hold.
class Handle {
 public:
  Handle() = default;
  explicit Handle(Hold hold) noexcept : hold_(hold) {}
  Handle(const Handle& other) noexcept : hold_(retain(other.hold_.node)) {}
  Handle(Handle&& other) noexcept : hold_(other.leak()) {
    if (hold_.pin != nullptr && !hold_.pin->movable) hold_ = counted(hold_);
  }
  Handle& operator=(const Handle& other) noexcept { return *this = Handle(other); }
  Handle& operator=(Handle&& other) noexcept {
    Handle moved(std::move(other));
    std::swap(hold_, moved.hold_);
    return *this;
  }
  ~Handle() { drop(hold_); }

  explicit operator bool() const noexcept { return hold_.node != nullptr; }
  [[nodiscard]] Node* node() const noexcept { return hold_.node; }
  [[nodiscard]] Hold leak() noexcept { return std::exchange(hold_, {}); }

 private:
  Hold hold_;
};

}  // namespace hotstart::detail
