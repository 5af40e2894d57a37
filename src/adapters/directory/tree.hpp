#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace hotstart::directory {

/// Statuses by path, relative to the directory.
using Tree = std::map<std::string, os::Status, std::less<>>;

/// All that is below `directory`. Links are not followed. Throws os::Error.
Tree scan_tree(const std::string& directory);

/// Whether the path is named like a lock or a temporary file, or is in a directory that is.
bool is_transient(std::string_view path);

/// The target of the link at `path`, made relative. Nothing if it leaves the directory.
std::optional<std::string> inner_target(const std::string& directory, std::string_view path);

}  // namespace hotstart::directory
