#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/os/spawning.hpp"
#include "cli/command.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/terminal.hpp"
#include "hotstart/error.hpp"
#include "hotstart/log.hpp"
#include "toolchain/preload.hpp"

namespace hotstart::cli {
namespace {

void add_parameter(CLI::App& app, const Parameter& parameter) {
  if (bool* const* flag = std::get_if<bool*>(&parameter.target)) {
    app.add_flag_callback(parameter.name, [flag] { **flag = true; });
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
  CLI::Option* option =
      app.add_option(parameter.is_operand() ? parameter.placeholder() : parameter.name, store);
  option->type_name(parameter.value_name);
  option->required(parameter.is_required());
  if (parameter.repeats()) option->take_all();
  if (parameter.repeats() && parameter.is_operand()) option->expected(1, -1)->allow_extra_args();
}

/// How many of the words are the command's options and their values, and not what it wraps.
std::ptrdiff_t count_options(const Command& command, const std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  auto word = words.begin();
  bool could_be_a_value = false;
  while (word != dashes && word->starts_with('-')) {
    const auto option = std::ranges::find_if(command.parameters, [&](const Parameter& known) {
      return std::ranges::count(known.spellings(), *word) != 0;
    });
    const bool takes_value = option != command.parameters.end() && !option->is_flag();
    could_be_a_value = takes_value && option->repeats();
    word += takes_value && word + 1 != dashes ? 2 : 1;
  }
  // In `--input a.sh b.sh -- cc`, nobody wants b.sh to run. The parser refuses it.
  return (could_be_a_value && dashes != words.end() ? dashes : word) - words.begin();
}

/// For a first word that is no command.
void answer_without_command(std::span<const Command> commands,
                            const std::vector<std::string>& arguments) {
  const std::string& first = arguments.front();
  if (first == "--version") return print_output("hotstart " HOTSTART_VERSION "\n");
  const bool wants_help = first == "help" || first == "--help" || first == "-h";
  if (wants_help && arguments.size() == 1) return print_output(help_of(commands));

  const std::string& word = wants_help ? arguments[1] : first;
  const auto named = std::ranges::find(commands, word, &Command::name);
  if (named != commands.end()) return print_output(help_of(*named));
  std::string problem = unknown_option({&word, 1}, nullptr);
  if (problem.empty()) {
    problem = unknown_command(word, commands);
  } else if (std::ranges::find_first_of(arguments, commands, {}, {}, &Command::name) !=
             arguments.end()) {
    problem = "the command must come first, before " + word;
  }
  throw UsageError(problem + ". See hotstart --help");
}

/// Fills in the options of the command that `arguments` name, and returns that command. Returns
/// null once it has printed the help or the version. Throws UsageError.
const Command* parse_command_line(std::span<const Command> commands,
                                  std::vector<std::string> arguments) {
  if (arguments.empty()) throw UsageError("no command was given. See hotstart --help");
  const auto command = std::ranges::find(commands, arguments.front(), &Command::name);
  if (command == commands.end()) {
    answer_without_command(commands, arguments);
    return nullptr;
  }
  arguments.erase(arguments.begin());
  const auto refusal = [&](const std::string& problem) {
    return UsageError(problem + ". See hotstart " + command->name + " --help");
  };

  CLI::App app;
  for (const Parameter& parameter : command->parameters) add_parameter(app, parameter);

  // The parser never sees the wrapped command: it would read `[a,b]` and `++` as its own syntax.
  const bool wraps = command->wrapped != nullptr;
  if (wraps) {
    const auto end = arguments.begin() + count_options(*command, arguments);
    command->wrapped->assign(end != arguments.end() && *end == "--" ? end + 1 : end,
                             arguments.end());
    arguments.erase(end, arguments.end());
  }
  const auto require_wrapped = [&] {
    if (wraps && command->wrapped->empty()) {
      throw refusal(command->name + " needs a command to run");
    }
  };

  try {
    // The parser takes a vector from its end.
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success&) {
    print_output(help_of(*command));
    return nullptr;
  } catch (const CLI::ParseError& error) {
    require_wrapped();
    const std::string unknown = unknown_option(arguments, &*command);
    throw refusal(unknown.empty() ? error.what() : unknown);
  }
  require_wrapped();
  return &*command;
}

int run(std::vector<std::string> arguments) {
  if (arguments.size() > 2 && arguments.front() == toolchain::kAsCompiler) {
    return run_as_compiler(arguments[1], {arguments.begin() + 2, arguments.end()});
  }
  std::vector<Command> commands;
  // A build starts `exec` for each of its files, so it does not pay for the others.
  if (!arguments.empty() && arguments.front() == "exec") {
    commands.push_back(exec_command());
  } else {
    // In the order of the help.
    // clang-format off
    commands = {
        run_command(),
        enable_command(),
        disable_command(),
        exec_command(),
        stats_command(),
        why_command(),
        ls_command(),
        show_command(),
        verify_command(),
        gc_command(),
        rm_command(),
        clear_command(),
        export_command(),
        import_command(),
        push_command(),
        pull_command(),
        keygen_command(),
        config_command(),
        doctor_command(),
        report_command(),
        completion_command(commands),
    };
    // clang-format on
  }
  const Command* command = parse_command_line(commands, std::move(arguments));
  return command != nullptr ? command->run() : kSuccess;
}

}  // namespace
}  // namespace hotstart::cli

int main(int argc, char** argv) {
  namespace cli = hotstart::cli;
  hotstart::os::reserve_standard_descriptors();
  try {
    hotstart::set_log_sink([](hotstart::LogLevel /*level*/, std::string_view message) {
      cli::print_message(message);
    });
    return cli::run({argv + 1, argv + argc});
  } catch (const hotstart::UsageError& error) {
    cli::print_message(error.what());
    return cli::kWrongUse;
  } catch (const std::exception& error) {
    cli::print_message(error.what());
    return cli::kFailure;
  }
}
