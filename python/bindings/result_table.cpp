#include "result_table.hpp"

#include <deque>

#include "interpreter.hpp"

namespace hotstart::python {

ResultTable::Node& ResultTable::start(StoredKey key, std::string label) {
  if (2 * nodes_ >= chains_.size()) grow();
  auto node = std::make_unique<Node>();
  node->flight = std::make_shared<detail::Flight>(std::move(label));
  node->key = std::move(key);
  for (PyObject* item : node->key.items) Py_INCREF(item);
  append(*node);
  ++nodes_;
  return *node.release();
}

void ResultTable::finish(Node& node, PyObject* result) noexcept {
  node.result = Py_NewRef(result);
  enter_order(node);
  ++results_;
  land(node);
  while (results_ > capacity_) remove(*oldest_);
}

void ResultTable::remove(Node& node) noexcept {
  Node** link = &chain(node.key.hash);
  while (*link != &node) link = &(*link)->next;
  *link = node.next;
  node.linked = false;
  --nodes_;
  if (node.result != nullptr) {
    leave_order(node);
    --results_;
  }
  land(node);
  release(node);
}

void ResultTable::clear() noexcept {
  Node* removed = nullptr;
  for (Node*& head : chains_) {
    while (head != nullptr) {
      Node* node = std::exchange(head, head->next);
      node->linked = false;
      node->next = std::exchange(removed, node);
      land(*node);
    }
  }
  newest_ = oldest_ = nullptr;
  nodes_ = results_ = 0;
  while (removed != nullptr) release(*std::exchange(removed, removed->next));
}

std::vector<std::uint64_t> ResultTable::hits_in_order() const {
  std::vector<std::uint64_t> hits;
  hits.reserve(results_);
  for (const Node* node = newest_; node != nullptr; node = node->older) hits.push_back(node->hits);
  return hits;
}

nanobind::list ResultTable::kept() const {
  // Making a tuple may run the collector, and so any code.
  std::deque<Pin> pins;
  for (Node* node = oldest_; node != nullptr; node = node->newer) pins.emplace_back(*node);
  nanobind::list rows;
  for (const Pin& pin : pins) {
    const Node& node = pin.node();
    rows.append(
        nanobind::make_tuple(arguments_of(node), nanobind::handle(node.result), note_of(node)));
  }
  return rows;
}

nanobind::set ResultTable::notes() const {
  // Most results share their neighbour's, and are passed over.
  std::vector<nanobind::object> found;
  for (const Node* node = oldest_; node != nullptr; node = node->newer) {
    if (found.empty() || !found.back().is(note_of(*node))) {
      found.push_back(nanobind::borrow(note_of(*node)));
    }
  }
  nanobind::set distinct;
  for (const nanobind::object& note : found) distinct.add(note);
  return distinct;
}

nanobind::tuple ResultTable::arguments_of(const Node& node) {
  nanobind::list arguments;
  arguments.append(node.key.positional);
  for (PyObject* item : node.key.items) arguments.append(nanobind::handle(item));
  return nanobind::tuple(arguments);
}

int ResultTable::traverse(visitproc visit, void* arg) const {
  for (const Node* node : chains_) {
    for (; node != nullptr; node = node->next) {
      for (PyObject* item : node->key.items) Py_VISIT(item);
      Py_VISIT(node->result);
      Py_VISIT(node->note);
    }
  }
  return 0;
}

void ResultTable::destroy(Node* node) noexcept {
  const std::unique_ptr<Node> owned(node);
  or_park([&] {
    Py_XDECREF(node->result);
    Py_XDECREF(node->note);
    for (PyObject* item : node->key.items) Py_DECREF(item);
  });
}

void ResultTable::land(Node& node) noexcept {
  if (const auto flight = std::exchange(node.flight, nullptr)) flight->finish();
}

void ResultTable::append(Node& node) noexcept {
  Node** link = &chain(node.key.hash);
  while (*link != nullptr) link = &(*link)->next;
  *link = &node;
  node.next = nullptr;
}

void ResultTable::grow() {
  const auto old_chains = std::exchange(chains_, std::vector<Node*>(2 * chains_.size()));
  --shift_;
  for (Node* node : old_chains) {
    while (node != nullptr) append(*std::exchange(node, node->next));
  }
}

}  // namespace hotstart::python
