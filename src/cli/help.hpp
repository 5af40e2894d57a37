#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace hotstart::cli {

std::string help_of(std::span<const Command> commands);
std::string help_of(const Command& command);

/// These say what is wrong with a word, and suggest what it was meant to be.
std::string unknown_command(std::string_view word, std::span<const Command> commands);
/// Empty if all options in `words` are known. Without a `command`, those of the program are.
std::string unknown_option(std::span<const std::string> words, const Command* command);

}  // namespace hotstart::cli
