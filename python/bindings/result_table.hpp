#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "call_key.hpp"
#include "hotstart/detail/flight.hpp"

namespace hotstart::python {

/// The results of one function by key, in exact LRU order, and its compiles in progress.
///
/// The GIL is its only lock. Python code can run inside an operation, in an `__eq__` or a
/// destructor, and can then use the table or let another thread do so. Hence:
///  - the table is consistent wherever Python code may run;
///  - a node that is needed across such a point is pinned, and `linked` says whether it is still
///    in the table afterwards;
///  - a chain keeps its order and grows at its tail, so a search may go on from any linked node.
class ResultTable {
 public:
  struct Node {
    Node* next = nullptr;  // In its chain.
    StoredKey key;
    PyObject* result = nullptr;  // Null while compiling.
    Node* newer = nullptr;
    Node* older = nullptr;
    std::uint64_t hits = 0;
    std::uint32_t pins = 1;  // One is the table's, while linked.
    bool linked = true;
    std::shared_ptr<detail::Flight> flight;  // Null once the compile has ended.
    PyObject* note = nullptr;                // What the function's watcher said of the call.
  };

  /// Keeps a node, with its key and result, alive.
  class Pin {
   public:
    explicit Pin(Node& node) noexcept : node_(node) { ++node_.pins; }
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin() { release(node_); }

    [[nodiscard]] const Node& node() const noexcept { return node_; }

   private:
    Node& node_;
  };

  explicit ResultTable(std::size_t capacity) : capacity_(capacity) {}
  ResultTable(const ResultTable&) = delete;
  ResultTable& operator=(const ResultTable&) = delete;
  ~ResultTable() { clear(); }

  /// The linked node of `key`, or null. No Python code has run since that became true.
  template <class Key>
  [[nodiscard]] Node* find(const Key& key) {
    Node* node = chain(key.hash());
    while (node != nullptr) {
      if (node->key.hash != key.hash()) {
        node = node->next;
        continue;
      }
      {
        const Pin pin(*node);
        const bool matches = key.matches(node->key);
        if (node->linked) {
          if (matches) return node;
          node = node->next;
          continue;
        }
      }
      node = chain(key.hash());
    }
    return nullptr;
  }

  /// Counts a use of a linked node that has a result.
  void touch(Node& node) noexcept {
    ++node.hits;
    if (newest_ == &node) return;
    leave_order(node);
    enter_order(node);
  }

  /// Adds the node of a compile that this thread is about to run. `key` must be absent.
  Node& start(StoredKey key, std::string label);
  /// Gives a pinned, linked node its result, wakes its waiters, and evicts to meet the capacity.
  void finish(Node& node, PyObject* result) noexcept;
  /// Takes a linked node out, and wakes any waiters.
  void remove(Node& node) noexcept;
  /// Removes all nodes, those of compiles in progress too.
  void clear() noexcept;

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  /// The number of results.
  [[nodiscard]] std::size_t size() const noexcept { return results_; }
  /// The hits of each result, the most recently used first.
  [[nodiscard]] std::vector<std::uint64_t> hits_in_order() const;
  /// A tuple `(arguments, result, note)` for each result.
  [[nodiscard]] nanobind::list kept() const;
  /// The results' distinct notes, with None for those that have none.
  [[nodiscard]] nanobind::set notes() const;
  /// Of a pinned node: how many arguments are positional, and then the items of its key.
  [[nodiscard]] static nanobind::tuple arguments_of(const Node& node);
  /// For the garbage collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  static constexpr unsigned kFirstBits = 3;

  static void release(Node& node) noexcept {
    if (--node.pins == 0) destroy(&node);
  }
  static nanobind::handle note_of(const Node& node) noexcept {
    return node.note != nullptr ? node.note : Py_None;
  }
  static void destroy(Node* node) noexcept;
  static void land(Node& node) noexcept;

  Node*& chain(std::uint64_t hash) noexcept { return chains_[hash >> shift_]; }
  void append(Node& node) noexcept;
  void grow();

  void enter_order(Node& node) noexcept {
    node.newer = nullptr;
    node.older = newest_;
    (newest_ != nullptr ? newest_->newer : oldest_) = &node;
    newest_ = &node;
  }
  void leave_order(Node& node) noexcept {
    (node.newer != nullptr ? node.newer->older : newest_) = node.older;
    (node.older != nullptr ? node.older->newer : oldest_) = node.newer;
  }

  std::vector<Node*> chains_ = std::vector<Node*>(std::size_t{1} << kFirstBits);
  unsigned shift_ = 64 - kFirstBits;
  Node* newest_ = nullptr;
  Node* oldest_ = nullptr;
  std::size_t nodes_ = 0;
  std::size_t results_ = 0;
  std::size_t capacity_;
};

}  // namespace hotstart::python
