#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "base/os/spawning.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hotstart/error.hpp"
#include "hotstart/log.hpp"

namespace hotstart::cli {
namespace {

int run(std::vector<std::string> arguments) {
  std::vector<Command> commands;
  // A build starts `exec` for each of its files, so it does not pay for the others.
  if (!arguments.empty() && arguments.front() == "exec") {
    commands.push_back(exec_command());
  } else {
    // In the order of the help.
    // clang-format off
    commands = {
        run_command(),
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
