#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "call_key.hpp"
#include "hotstart/lru_cache.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "parameters.hpp"
#include "result_table.hpp"

namespace hotstart::python {

/// A function, its results and their counts.
class Memoizer {
 public:
  /// A `persistent` function returns `(result, compiled, keep)`: whether it compiled the result
  /// rather than loaded it, and whether the result may be kept in memory. Its method `abandon`
  /// frees the keys that it is compiling.
  Memoizer(nb::object function, Parameters parameters, std::size_t capacity, bool persistent)
      : parameters_(std::move(parameters)),
        table_(capacity),
        function_(std::move(function)),
        persistent_(persistent) {}

  template <class Identity>
  PyObject* call(PyObject* const* arguments, std::size_t positional, PyObject* keywords) {
    const CallKey<Identity> key(parameters_, arguments, positional, keywords);
    Node* node = table_.find(key);
    if (node != nullptr && node->result != nullptr) [[likely]] {
      return hit(*node);
    }
    return wait_or_compile(key, node);
  }

  void clear() noexcept {
    hits_ = misses_ = compiles_ = 0;
    table_.clear();
  }

  void abandon_persistent_compiles() const {
    if (!persistent_) return;
    checked([&] { return PyObject_CallMethod(function_.ptr(), "abandon", nullptr); });
  }

  [[nodiscard]] nb::object info() const {
    // Named tuples need `collections`, which takes longer to import than all of this package.
    const nb::object type = nb::module_::import_("hotstart._cache_info").attr("CacheInfo");
    return type(hits_, misses_, table_.size());
  }

  [[nodiscard]] std::string stats() const {
    const LruStats counts{.capacity = table_.capacity(),
                          .size = table_.size(),
                          .compiles = compiles_,
                          .item_hits = table_.hits_in_order(),
                          .lookups = hits_ + misses_,
                          .hits = hits_};
    return counts.text();
  }

  [[nodiscard]] const ResultTable& table() const noexcept { return table_; }

  /// Each later result is kept with what `watcher(arguments, ran)` returns. It is called before the
  /// function runs, or afterwards for a call that is running now.
  void watch(nb::object watcher) noexcept { std::swap(watcher_, watcher); }

  [[nodiscard]] const std::string& name() const noexcept { return parameters_.function(); }

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(function_.ptr());
    Py_VISIT(watcher_.ptr());
    return table_.traverse(visit, arg);
  }

 private:
  using Node = ResultTable::Node;

  PyObject* hit(Node& node) noexcept {
    ++hits_;
    table_.touch(node);
    return Py_NewRef(node.result);
  }

  // `key` comes by value so that a hit keeps it in registers.
  template <class Key>
  [[gnu::noinline]] PyObject* wait_or_compile(const Key key, Node* node) {
    for (; node != nullptr; node = table_.find(key)) {
      if (node->result != nullptr) return hit(*node);
      if (node->flight->over()) {  // It belongs to the parent of a fork.
        table_.remove(*node);
        continue;
      }
      const ResultTable::Pin pin(*node);
      wait_for(node->flight);
      if (node->result == nullptr) continue;
      if (node->linked) return hit(*node);
      ++hits_;  // Already evicted, but all callers of one compile get the same object.
      return Py_NewRef(node->result);
    }
    return compile(key);
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the node drops its own copy meanwhile.
  static void wait_for(const std::shared_ptr<detail::Flight> flight) {
    const ReleasedGil released;
    flight->wait(std::chrono::nanoseconds::max(), check_signals);
  }

  template <class Key>
  PyObject* compile(const Key& key) {
    Node& node = table_.start(key.to_stored(), name());
    const ResultTable::Pin pin(node);
    if (!persistent_) ++misses_;
    try {
      take_note(node, Py_False);
      nb::object result = nb::steal(or_park([&] { return key.pass_to(function_.ptr()); }));
      if (!result.is_valid()) throw nb::python_error();
      refuse_single_use(result);
      take_note(node, Py_True);
      return (persistent_ ? accept_persistent(node, result) : accept(node, std::move(result)))
          .release()
          .ptr();
    } catch (const std::exception&) {
      if (node.linked) {
        if (persistent_) ++misses_;
        table_.remove(node);
      }
      throw;
    }
  }

  void take_note(Node& node, PyObject* ran) const {
    if (!watcher_.is_valid() || node.note != nullptr) return;
    const nb::object watcher = watcher_;  // It may be replaced while it runs.
    const nb::tuple arguments = ResultTable::arguments_of(node);
    nb::object note = checked(
        [&] { return PyObject_CallFunctionObjArgs(watcher.ptr(), arguments.ptr(), ran, nullptr); });
    node.note = note.release().ptr();
  }

  // A node that is no longer linked was cleared during its compile, along with the counts.
  nb::object accept(Node& node, nb::object result) noexcept {
    if (node.linked) {
      ++compiles_;
      table_.finish(node, result.ptr());
    }
    return result;
  }

  nb::object accept_persistent(Node& node, const nb::object& outcome) {
    nb::object result = outcome[0];
    const bool compiled = nb::cast<bool>(outcome[1]);
    const bool keep = nb::cast<bool>(outcome[2]);
    if (!node.linked) return result;
    ++(compiled ? misses_ : hits_);
    if (keep) return accept(node, std::move(result));
    table_.remove(node);
    return result;
  }

  void refuse_single_use(nb::handle result) const {
    PyObject* object = result.ptr();
    if (!PyCoro_CheckExact(object) && !PyGen_CheckExact(object) && !PyAsyncGen_CheckExact(object)) {
      return;
    }
    if (PyCoro_CheckExact(object)) result.attr("close")();  // Else it warns of not being awaited.
    PyErr_Format(PyExc_TypeError,
                 "%s() returned a %s object, which can be used only once and so cannot be cached. "
                 "Cache a plain function that returns the finished result",
                 name().c_str(), Py_TYPE(object)->tp_name);
    throw nb::python_error();
  }

  Parameters parameters_;
  ResultTable table_;
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
  std::uint64_t compiles_ = 0;
  nb::object function_;
  nb::object watcher_;
  bool persistent_;
};

}  // namespace hotstart::python
