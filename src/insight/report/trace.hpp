#pragma once

#include <string>

#include "insight/report/run.hpp"

namespace hotstart::report {

/// In the JSON object form of the Trace Event Format, which Perfetto reads.
std::string as_trace(const Run& run);

}  // namespace hotstart::report
