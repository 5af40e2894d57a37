#pragma once

#include <string>

#include "cli/report.hpp"

namespace hotstart::cli {

/// What `hotstart.runtime.configure_xla` would do in the environment of that interpreter.
Report xla_report(const std::string& python);

}  // namespace hotstart::cli
