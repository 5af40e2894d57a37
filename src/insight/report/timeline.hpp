#pragma once

#include <string>

#include "insight/report/run.hpp"

namespace hotstart::report {

/// HTML: a row for each process, and the run's events along them.
std::string timeline_of(Run run, bool open);

}  // namespace hotstart::report
