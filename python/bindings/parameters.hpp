#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "identity.hpp"

namespace hotstart::python {

namespace nb = nanobind;

/// What a cache knows of its function's parameters: their names, and which are no part of the key.
class Parameters {
 public:
  /// `positional` names the parameters that may come by position, and `rest` the one that takes
  /// any further arguments.
  Parameters(std::string function, const nb::tuple& positional, std::string rest,
             const nb::tuple& ignored);

  [[nodiscard]] const std::string& function() const noexcept { return function_; }

  [[nodiscard]] bool ignores(std::size_t position) const noexcept {
    return position >= first_ignored_ && position < positional_.size() &&
           positional_[position].ignored;
  }
  [[nodiscard]] bool ignores(PyObject* keyword) const noexcept {
    // std::any_of unrolls for long ranges, which costs more than this one's few items.
    for (const nb::str& name : ignored_) {  // NOLINT(readability-use-anyofallof)
      if (same_text(name.ptr(), keyword)) return true;
    }
    return false;
  }

  /// Throws `error`, which hashing an argument raised. A TypeError becomes the cause of another,
  /// which names the parameter and the way out.
  [[noreturn]] void refuse(nb::python_error& error, std::size_t position,
                           const char* way_out) const;
  [[noreturn]] void refuse(nb::python_error& error, PyObject* keyword, const char* way_out) const;

 private:
  struct Positional {
    nb::str name;
    bool ignored;
  };

  std::size_t first_ignored_ = SIZE_MAX;
  std::vector<nb::str> ignored_;
  std::vector<Positional> positional_;
  std::string rest_;
  std::string function_;
};

}  // namespace hotstart::python
