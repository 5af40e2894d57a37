// The key and the conditions of a C-like compile in this process, for the kit's `kernels`.

#include "adapters/gpu_source/kernel_inputs.hpp"

#include <map>
#include <string>
#include <vector>

#include "core/key/access.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"

namespace hotstart::python {
namespace {

std::vector<std::string> texts_in(const nb::list& list) {
  std::vector<std::string> texts;
  for (const nb::handle each : list) texts.emplace_back(view_of(nb::cast<nb::bytes>(each)));
  return texts;
}

std::map<std::string, std::string> texts_by_name(const nb::dict& dict) {
  std::map<std::string, std::string> texts;
  for (const auto [name, text] : dict) {
    texts.emplace(view_of(nb::cast<nb::bytes>(name)), view_of(nb::cast<nb::bytes>(text)));
  }
  return texts;
}

class Kernel {
 public:
  Kernel(nb::handle key_name, const nb::bytes& text, const nb::bytes& file, const nb::dict& headers,
         const nb::list& options, const nb::list& variables)
      : text_(view_of(text)),
        headers_(texts_by_name(headers)),
        variables_(texts_in(variables)),
        recipe_{.adapter = encode(key_name, kExact),
                .fields = {},
                .text = text_,
                .name = std::string(view_of(file)),
                .headers = &headers_,
                .options = texts_in(options),
                .variables = {variables_.begin(), variables_.end()}},
        inputs_(recipe_) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  [[nodiscard]] Key key() const { return inputs_.key(); }

  // The roots and the values.
  [[nodiscard]] nb::tuple for_lookup() const {
    const Options options = inputs_.for_lookup({});
    nb::list roots;
    for (const auto& root : options.roots) roots.append(to_str(root));
    nb::dict values;
    for (const auto& [name, value] : options.values) values[to_str(name)] = to_str(value);
    return nb::make_tuple(roots, values);
  }

  nb::object find_headers() {
    return to_str(without_gil([&] { return inputs_.find_headers(); }));
  }

  [[nodiscard]] nb::object question() const { return to_str(inputs_.question()); }

  // The files, the absent paths, those with something else, and the values, for a result with those
  // members.
  nb::tuple conditions(const nb::list& members) {
    for (const nb::handle each : members) inputs_.note_output(view_of(nb::cast<nb::bytes>(each)));
    Files files;
    inputs_.record(files);
    nb::list present;
    nb::list absent;
    nb::list others;
    nb::dict values;
    for (const auto& [kind, name, text] : detail::Access::dependencies(files)) {
      if (kind == detail::ConditionKind::value) {
        values[to_str(name)] = to_str(text);
      } else if (kind == detail::ConditionKind::status) {
        others.append(to_str(name));
      } else {
        (kind == detail::ConditionKind::absence ? absent : present).append(to_str(name));
      }
    }
    return nb::make_tuple(present, absent, others, values);
  }

 private:
  std::string text_;
  std::map<std::string, std::string> headers_;
  std::vector<std::string> variables_;
  detail::KernelRecipe recipe_;
  detail::KernelInputs inputs_;
};

}  // namespace

void bind_kernel_inputs(nb::module_& module) {
  nb::class_<Kernel>(module, "KernelInputs")
      .def(nb::init<nb::handle, const nb::bytes&, const nb::bytes&, const nb::dict&,
                    const nb::list&, const nb::list&>())
      .def("key", &Kernel::key)
      .def("for_lookup", &Kernel::for_lookup)
      .def("find_headers", &Kernel::find_headers)
      .def("question", &Kernel::question)
      .def("conditions", &Kernel::conditions);
}

}  // namespace hotstart::python
