#pragma once

#include <filesystem>

#include "base/os/file.hpp"

namespace hotstart::os {

/// Root can run code as any user anyway.
bool is_own_or_roots(const Status& file) noexcept;

/// Whether a user other than this one and root could make the absolute `path` lead to another
/// file: as the owner of a part of it, or through a directory in which everyone may rename. Parts
/// that do not exist are not judged, and a group's rights are taken to be meant. Throws os::Error.
bool others_can_replace(const std::filesystem::path& path);

}  // namespace hotstart::os
