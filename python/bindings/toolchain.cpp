#include "toolchain/toolchain.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"
#include "toolchain/observer.hpp"
#include "toolchain/preload.hpp"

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

// Runs a command of gcc or clang in `directory`. Gives its output, and the paths that it read, did
// not find, and only looked at. None if it failed, or if those cannot be known.
nb::object run_compiler(const nb::list& words, nb::handle directory) {
  toolchain::Words command;
  for (const nb::handle word : words) command.push_back(to_path(word));
  const std::string place = to_path(directory);
  std::optional<std::string> output;
  toolchain::Inputs inputs;
  without_gil([&] {
    os::attempt([&] {
      const toolchain::Toolchain compiler = toolchain::Toolchain::find(command).value();
      toolchain::Roots roots({});
      toolchain::Observer observer(compiler, compiler.command, roots);
      os::Outcome outcome = observer.run({.words = compiler.command}, [&](os::Launch launch) {
        launch.before_exec = [&, attach = launch.before_exec] {
          if (::chdir(place.c_str()) != 0) ::_exit(1);
          if (attach) attach();
        };
        return os::run(launch);
      });
      if (outcome.status != 0) return;
      toolchain::check_replayable(observer.trace());
      inputs = std::move(observer.trace().inputs);
      if (!observer.works()) {
        toolchain::add_driver_inputs(toolchain::Driver::gcc_or_clang, compiler.command, inputs);
      }
      output = std::move(outcome.out);
    });
  });
  if (!output) return nb::none();
  return nb::make_tuple(to_bytes(*output), list_of(inputs.present), list_of(inputs.absent),
                        list_of(std::views::keys(inputs.statuses)));
}

// Gives this thread a timer slack, and returns the one that it had.
int exchange_timer_slack(int slack) {
  const int before = ::prctl(PR_GET_TIMERSLACK);
  if (slack > 0) ::prctl(PR_SET_TIMERSLACK, static_cast<std::uintptr_t>(slack));
  return before;
}

}  // namespace

void bind_toolchain(nb::module_& module) {
  module.def("compiler_variables", compiler_variables);
  module.def("run_compiler", run_compiler);
  module.def("preload_variables", [](nb::handle program) {
    return list_of(toolchain::preload_variables(to_path(program)));
  });
  module.def("users_preload", [] { return to_str(toolchain::users_preload().value_or("")); });
  module.def("exchange_timer_slack", exchange_timer_slack);
  module.attr("OWN_COMPILE_SLACK") = toolchain::kOwnCompileSlack;
}

}  // namespace hotstart::python
