// The tracer, for the child processes of an observed compile.

#include "toolchain/tracer/tracer.hpp"

#include <unistd.h>

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"
#include "toolchain/environment.hpp"

namespace hotstart::python {
namespace {

nb::dict dict_of(const auto& sights) {
  nb::dict dict;
  for (const auto& [path, seen] : sights) dict[to_str(path)] = to_bytes(seen);
  return dict;
}

class ChildTracer {
 public:
  explicit ChildTracer(bool knows_input)
      : tracer_(
            without_gil([&] { return std::make_unique<toolchain::Tracer>(false, knows_input); })),
        hook_(tracer_->hook()) {}
  ChildTracer(const ChildTracer&) = delete;
  ChildTracer& operator=(const ChildTracer&) = delete;
  ~ChildTracer() {
    // A fork's child would end the parent's.
    if (::getpid() != owner_) std::ignore = tracer_.release();
    without_gil([&] { tracer_.reset(); });
  }

  [[nodiscard]] bool works() const { return static_cast<bool>(hook_); }
  void attach() const { hook_(); }

  nb::dict finish() {
    const toolchain::Trace trace = without_gil([&] { return tracer_->finish(); });
    nb::dict parts;
    parts["obstacle"] = to_str(trace.obstacle);
    parts["asked_for_host_name"] = trace.asked_for_host_name;
    parts["present"] = list_of(trace.inputs.present);
    parts["absent"] = list_of(trace.inputs.absent);
    parts["statuses"] = dict_of(trace.inputs.statuses);
    parts["listings"] = dict_of(trace.inputs.listings);
    parts["outputs"] = list_of(trace.outputs);
    parts["updated"] = list_of(trace.updated);
    return parts;
  }

 private:
  std::unique_ptr<toolchain::Tracer> tracer_;
  std::function<void()> hook_;
  pid_t owner_ = ::getpid();
};

}  // namespace

void bind_tracer(nb::module_& module) {
  nb::class_<ChildTracer>(module, "Tracer")
      .def(nb::init<bool>())
      .def("works", &ChildTracer::works)
      .def("attach", &ChildTracer::attach)
      .def("finish", &ChildTracer::finish);
  module.def("counted_variables", [] { return list_of(toolchain::counted_variables()); });
  module.def("mentioned_variables", [](nb::handle text) {
    std::set<std::string> names;
    toolchain::add_mentioned_variables(encode(text, kExact), names);
    return list_of(names);
  });
}

}  // namespace hotstart::python
