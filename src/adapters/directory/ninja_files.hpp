#pragma once

// What ninja's files say. These throw wire::Malformed.

#include <map>
#include <set>
#include <string>

#include "base/os/clock.hpp"

namespace hotstart::directory {

/// Whether the plan and the deps log between them name every input.
bool is_self_contained(const std::string& plan);

/// Gives each output a time by which its last success was over.
std::map<std::string, os::Duration> logged_outputs(const std::string& log);

/// All that the deps log names.
std::set<std::string> discovered_paths(const std::string& deps);

}  // namespace hotstart::directory
