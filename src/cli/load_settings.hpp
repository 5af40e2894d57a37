#pragma once

#include "cli/report.hpp"
#include "core/settings/config.hpp"

namespace hotstart::cli {

/// Those that `log` lets through.
void print_warnings(const settings::Config& config);

/// The settings in force, with `dir` set to where a Cache would keep its entries, if anywhere.
/// Prints the warnings that a Cache would, and creates nothing.
settings::Config load_settings();

/// Each setting, its value and its origin.
Report::Table settings_table(const settings::Config& config);

}  // namespace hotstart::cli
