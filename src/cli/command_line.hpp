#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace hotstart::cli {

/// Fills in the options of the command that `arguments` name, and returns that command. Returns
/// null once it has printed the help or the version. Throws UsageError.
const Command* parse_command_line(std::span<const Command> commands,
                                  std::vector<std::string> arguments);

}  // namespace hotstart::cli
