#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hotstart/error.hpp"
#include "hotstart/log.hpp"

namespace hotstart::cli {
namespace {

int run(std::vector<std::string> arguments) {
  const std::vector<Command> commands{
      // In the order of the help.
      run_command(),    exec_command(), stats_command(), ls_command(),    show_command(),
      verify_command(), gc_command(),   rm_command(),    clear_command(), config_command(),
  };
  const Command* command = parse_command_line(commands, std::move(arguments));
  return command != nullptr ? command->run() : kSuccess;
}

}  // namespace
}  // namespace hotstart::cli

int main(int argc, char** argv) {
  namespace cli = hotstart::cli;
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
