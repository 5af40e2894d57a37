#include "module.hpp"

NB_MODULE(_native, module) {
  namespace python = hotstart::python;

  // What a daemon thread holds at exit is never released, and is no leak worth a report.
  nanobind::set_leak_warnings(false);

  module.attr("__version__") = HOTSTART_VERSION;
  python::bind_errors(module);
  python::bind_cached_function(module);
  python::bind_log(module);
  python::bind_key(module);
  python::bind_entry(module);
  python::bind_cache(module);
  python::bind_directory(module);
  python::bind_lookup_gate(module);
  python::bind_kernel_inputs(module);
  python::bind_toolchain(module);
  python::bind_conditions(module);
  python::bind_events(module);
  python::bind_tracer(module);
  python::bind_workers(module);
}
