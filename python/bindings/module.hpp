#pragma once

#include <nanobind/nanobind.h>

namespace hotstart::python {

namespace nb = nanobind;

// Each adds the names of one source file to `hotstart._native`.
void bind_cache(nb::module_& module);
void bind_cached_function(nb::module_& module);
void bind_conditions(nb::module_& module);
void bind_entry(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_events(nb::module_& module);
void bind_kernel_inputs(nb::module_& module);
void bind_key(nb::module_& module);
void bind_log(nb::module_& module);
void bind_lookup_gate(nb::module_& module);
void bind_directory(nb::module_& module);
void bind_toolchain(nb::module_& module);
void bind_tracer(nb::module_& module);
void bind_workers(nb::module_& module);

}  // namespace hotstart::python
