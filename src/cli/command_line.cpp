#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "hotstart/error.hpp"

namespace hotstart::cli {
namespace {

void add_parameter(CLI::App& app, const Parameter& parameter) {
  if (bool* const* flag = std::get_if<bool*>(&parameter.target)) {
    app.add_flag_callback(parameter.name, [flag] { **flag = true; }, parameter.help);
    return;
  }
  const auto store = [&parameter](const CLI::results_t& values) {
    if (std::string* const* one = std::get_if<std::string*>(&parameter.target)) {
      **one = values.front();
    } else {
      *std::get<std::vector<std::string>*>(parameter.target) = values;
    }
    return true;
  };
  CLI::Option* option = app.add_option(parameter.name, store, parameter.help);
  option->type_name(parameter.value_name);
  const bool repeats = std::holds_alternative<std::vector<std::string>*>(parameter.target);
  if (repeats) option->take_all();
  if (option->get_positional()) {
    option->required();
    if (repeats) option->expected(1, -1)->allow_extra_args();
  }
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
  for (const Parameter& parameter : command.parameters) add_parameter(*subcommand, parameter);
  if (command.wrapped != nullptr) subcommand->footer("The command to run comes last, after --.");
}

}  // namespace

const Command* parse_command_line(std::span<const Command> commands,
                                  std::vector<std::string> arguments) {
  if (arguments.empty()) throw UsageError("no command was given. See hotstart --help");
  const std::string first = arguments.front();
  const auto found = std::ranges::find(commands, first, &Command::name);
  const Command* command = found == commands.end() ? nullptr : &*found;
  const std::string hint = command != nullptr ? ". See hotstart " + first + " --help"  //
                                              : ". See hotstart --help";
  if (command == nullptr && !first.starts_with('-')) {
    throw UsageError("there is no command '" + first + "'" + hint);
  }

  CLI::App app("The compile-once cache for JIT and ML compilers.", "hotstart");
  app.set_version_flag("--version", "hotstart " HOTSTART_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  for (const Command& each : commands) {
    if (command == nullptr || command == &each) add_command(app, each);
  }

  // The parser never sees the wrapped command: it would read `[a,b]` and `++` as its own syntax.
  const bool wraps = command != nullptr && command->wrapped != nullptr;
  if (const auto dashes = std::ranges::find(arguments, "--"); wraps && dashes != arguments.end()) {
    command->wrapped->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  const auto require_wrapped = [&] {
    if (wraps && command->wrapped->empty()) {
      throw UsageError(first + " needs a command to run, after --" + hint);
    }
  };

  std::ranges::reverse(arguments);  // The order in which the parser takes a vector.
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    require_wrapped();
    throw UsageError(error.what() + hint);
  }
  if (command == nullptr) throw UsageError("the command must come first" + hint);
  require_wrapped();
  return command;
}

}  // namespace hotstart::cli
