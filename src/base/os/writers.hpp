#pragma once

#include <filesystem>

namespace hotstart::os {

/// Whether any process has that file open or mapped for writing. Where the system does not tell, as
/// for another user's file and on file servers, only this process's descriptors count. Throws
/// os::Error.
bool has_writers(const std::filesystem::path& path);

}  // namespace hotstart::os
