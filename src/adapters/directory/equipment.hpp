#pragma once

// What a tool may compile with, and for, that no package manager knows of. This is all that the job
// is led to, whether or not it uses it: the conditions of another job's files do not show that this
// one's variables lead elsewhere.

#include <filesystem>
#include <string>
#include <vector>

namespace hotstart::directory {

/// The models of the CPU and of the accelerators, sorted. Their number does not count.
/// `root` is where /proc and /sys are.
std::vector<std::string> device_models(const std::filesystem::path& root = "/");

/// A digest of the programs, libraries, headers and sources in each of these places: the search
/// paths, what a variable, `command` or a text file that one of those names leads to, editable
/// installs, and the usual prefixes below `root`. Each follows the name of its variable or prefix;
/// where a variable leads does not count.
std::vector<std::string> reachable_programs(const std::vector<std::string>& command,
                                            const std::filesystem::path& root = "/");

}  // namespace hotstart::directory
