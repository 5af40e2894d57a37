#pragma once

// A file server dates files by its own clock, which may be any distance from this host's.

#include <filesystem>
#include <optional>

#include "base/os/file.hpp"

namespace hotstart::os {

/// The most by which the clock that dates the file at `path` is behind this host's: zero on a local
/// file system, and negative if it is ahead. A server's is read from an empty file that is made
/// there and removed. Nothing if this user may do that in no directory above `path`.
std::optional<Duration> clock_lag(const std::filesystem::path& path, const Status& file);

}  // namespace hotstart::os
