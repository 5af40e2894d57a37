#pragma once

#include "cli/command.hpp"

namespace hotstart::cli {

// Each is listed in main.cpp.
Command stats_command();
Command why_command();
Command ls_command();
Command show_command();
Command verify_command();
Command gc_command();
Command rm_command();
Command clear_command();
Command config_command();
Command doctor_command();
Command report_command();
Command exec_command();
Command run_command();
Command enable_command();
Command disable_command();
Command export_command();
Command import_command();
Command push_command();
Command pull_command();
Command keygen_command();
/// `all` must outlive it.
Command completion_command(const std::vector<Command>& all);

/// What the preloaded library starts in place of the compiler at `path`. Returns the exit status.
int run_as_compiler(const std::string& path, const std::vector<std::string>& words);

}  // namespace hotstart::cli
