#include "parameters.hpp"

#include <algorithm>
#include <utility>

namespace hotstart::python {

Parameters::Parameters(std::string function, const nb::tuple& positional, std::string rest,
                       const nb::tuple& ignored)
    : rest_(std::move(rest)), function_(std::move(function)) {
  for (const nb::handle name : ignored) ignored_.emplace_back(name);
  for (const nb::handle given : positional) {
    nb::str name(given);
    const bool is_ignored = ignores(name.ptr());
    if (is_ignored) first_ignored_ = std::min(first_ignored_, positional_.size());
    positional_.push_back({std::move(name), is_ignored});
  }
}

void Parameters::refuse(nb::python_error& error, std::size_t position, const char* way_out) const {
  if (position < positional_.size()) refuse(error, positional_[position].name.ptr(), way_out);
  const std::string name = rest_ + '[' + std::to_string(position - positional_.size()) + ']';
  refuse(error, nb::str(name.c_str()).ptr(), way_out);
}

void Parameters::refuse(nb::python_error& error, PyObject* keyword, const char* way_out) const {
  if (!error.matches(PyExc_TypeError)) throw std::move(error);
  nb::raise_from(error, PyExc_TypeError, "%s(): argument %R cannot be part of the key: %S. %s",
                 function_.c_str(), keyword, error.value().ptr(), way_out);
}

}  // namespace hotstart::python
