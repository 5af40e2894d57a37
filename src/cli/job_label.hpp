#pragma once

#include <string>
#include <vector>

namespace hotstart::cli {

/// The label of a command that was given none. It is the same for the same program, scripts and
/// packages on the same kind of machine, wherever those are and whatever the other arguments say.
std::string label_of_job(const std::vector<std::string>& command);

}  // namespace hotstart::cli
