#pragma once

#include <string>

#include "insight/report/summary.hpp"

namespace hotstart::report {

/// One HTML file that has no script and refers to nothing outside itself.
std::string as_page(const Summary& summary);

}  // namespace hotstart::report
