#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "identity.hpp"
#include "parameters.hpp"

namespace hotstart::python {

/// The arguments of a past call that count: the positional ones, then each keyword and its value.
struct StoredKey {
  std::uint64_t hash = 0;
  std::size_t positional = 0;
  std::vector<PyObject*> items;
};

/// The key of a call in progress, read in place from the caller's vector of arguments.
template <class Identity>
class CallKey {
 public:
  /// Throws nanobind::python_error for an argument that cannot be hashed.
  CallKey(const Parameters& parameters, PyObject* const* arguments, std::size_t positional,
          PyObject* keywords)
      : parameters_(parameters),
        arguments_(arguments),
        positional_(positional),
        keywords_(keywords),
        keyword_count_(keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords)) {
    std::uint64_t hash = 1;
    std::size_t kept_positional = 0;
    std::size_t kept_keywords = 0;
    for (std::size_t i = 0; i < positional_; ++i) {
      if (parameters_.ignores(i)) continue;
      hash = mix(hash, hash_of(arguments_[i], i));
      ++kept_positional;
    }
    for (std::size_t i = 0; i < keyword_count_; ++i) {
      if (parameters_.ignores(keyword(i))) continue;
      // A sum, since the order of keywords does not count.
      hash += mix(text_hash(keyword(i)), hash_of(value(i), keyword(i)));
      ++kept_keywords;
    }
    hash_ = hash;
    kept_positional_ = kept_positional;
    kept_keywords_ = kept_keywords;
  }

  [[nodiscard]] std::uint64_t hash() const noexcept { return hash_; }

  /// May run an `__eq__`, and throws nanobind::python_error with what that raises.
  [[nodiscard]] bool matches(const StoredKey& stored) const {
    if (stored.positional != kept_positional_ || stored.items.size() != size()) return false;
    PyObject* const* item = stored.items.data();
    for (std::size_t i = 0; i < positional_; ++i) {
      if (!parameters_.ignores(i) && !Identity::same(*item++, arguments_[i])) return false;
    }
    // The counts agree and no keyword comes twice, so it is enough that each stored one is here.
    for (std::size_t i = 0; i < kept_keywords_; ++i, item += 2) {
      PyObject* given = keyword(i) == item[0] ? value(i) : value_of(item[0]);
      if (given == nullptr || !Identity::same(item[1], given)) return false;
    }
    return true;
  }

  /// The items are borrowed.
  [[nodiscard]] StoredKey to_stored() const {
    StoredKey stored{hash_, kept_positional_, {}};
    stored.items.reserve(size());
    for (std::size_t i = 0; i < positional_; ++i) {
      if (!parameters_.ignores(i)) stored.items.push_back(arguments_[i]);
    }
    for (std::size_t i = 0; i < keyword_count_; ++i) {
      if (parameters_.ignores(keyword(i))) continue;
      stored.items.insert(stored.items.end(), {keyword(i), value(i)});
    }
    return stored;
  }

  /// Calls `function` with all of the arguments, the ignored ones too.
  [[nodiscard]] PyObject* pass_to(PyObject* function) const {
    return PyObject_Vectorcall(function, arguments_, positional_, keywords_);
  }

 private:
  [[nodiscard]] std::size_t size() const noexcept { return kept_positional_ + 2 * kept_keywords_; }
  [[nodiscard]] PyObject* keyword(std::size_t i) const noexcept {
    return PyTuple_GET_ITEM(keywords_, i);
  }
  [[nodiscard]] PyObject* value(std::size_t i) const noexcept {
    return arguments_[positional_ + i];
  }

  [[nodiscard]] PyObject* value_of(PyObject* name) const noexcept {
    for (std::size_t i = 0; i < keyword_count_; ++i) {
      if (same_text(keyword(i), name)) return value(i);
    }
    return nullptr;
  }

  template <class Parameter>
  [[nodiscard]] std::uint64_t hash_of(PyObject* argument, Parameter parameter) const {
    try {
      return Identity::hash(argument);
    } catch (nb::python_error& error) {
      parameters_.refuse(error, parameter, Identity::kWayOut);
    }
  }

  const Parameters& parameters_;
  PyObject* const* arguments_;
  std::size_t positional_;
  PyObject* keywords_;
  std::size_t keyword_count_;
  std::uint64_t hash_ = 0;
  std::size_t kept_positional_ = 0;
  std::size_t kept_keywords_ = 0;
};

}  // namespace hotstart::python
