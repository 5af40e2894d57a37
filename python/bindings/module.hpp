#pragma once

#include <nanobind/nanobind.h>

namespace hotstart::python {

namespace nb = nanobind;

// Each adds the names of one source file to `hotstart._native`.
void bind_cached_function(nb::module_& module);
void bind_errors(nb::module_& module);

}  // namespace hotstart::python
