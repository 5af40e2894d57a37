#include "base/os/ownership.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace hotstart::os {

bool is_own_or_roots(const Status& file) noexcept {
  return file.owner == 0 || file.owner == ::geteuid();
}

bool others_can_replace(const std::filesystem::path& path) {
  std::filesystem::path reached;
  for (const std::filesystem::path& part : path) {
    const auto found = link_status(reached /= part);
    if (!found) return false;
    if (!is_own_or_roots(*found)) return true;
    if (found->is_directory() && (found->mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) return true;
    if (!found->is_link()) continue;
    std::error_code error;
    const auto target = reached.parent_path() / std::filesystem::read_symlink(reached, error);
    // The status is asked first, as it fails for a loop of links.
    if (error || !os::status(reached) || others_can_replace(target)) return true;
  }
  return false;
}

}  // namespace hotstart::os
