#include "toolchain/toolchain.hpp"

#include <string>
#include <vector>

#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"

namespace hotstart::python {
namespace {

// The names of the variables that are set and steer this compiler, or None if there is no compiler.
nb::object compiler_variables(nb::handle command) {
  const std::string program = to_path(command);
  const auto compiler = without_gil([&] { return toolchain::Toolchain::find({program}); });
  if (!compiler) return nb::none();
  const std::vector<Key::Field> fields = without_gil([&] {
    toolchain::Roots roots({});
    return compiler->fields({}, roots);
  });
  nb::list names;
  for (const Key::Field& field : fields) {
    if (field.name.starts_with('$')) names.append(to_str(field.name.substr(1)));
  }
  return names;
}

}  // namespace

void bind_toolchain(nb::module_& module) { module.def("compiler_variables", compiler_variables); }

}  // namespace hotstart::python
