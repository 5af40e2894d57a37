#pragma once

#include <filesystem>
#include <string>

namespace hotstart::os {

struct Mount {
  /// Not known to be local, so other hosts may change its files, and neither locks nor mappings
  /// can be trusted.
  bool network = false;
  bool noexec = false;
  /// Not known to have one clock. On Lustre and CephFS, for example, each host dates its own
  /// writes.
  bool dated_by_writers = false;
};

/// The file system that holds `path`, or that would if it were created.
Mount mount_of(const std::filesystem::path& path);

/// Its type, as the table of mounts names it.
std::string file_system_of(const std::filesystem::path& existing);

}  // namespace hotstart::os
