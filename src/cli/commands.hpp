#pragma once

#include "cli/command.hpp"

namespace hotstart::cli {

// Each is defined in the file of its name, and listed in main.cpp.
Command config_command();
Command run_command();

}  // namespace hotstart::cli
