#pragma once

#include <string>

#include "insight/doctor/diagnosis.hpp"

namespace hotstart::cli {

/// Lines that are safe for a terminal.
std::string as_text(const doctor::Section& section);

}  // namespace hotstart::cli
