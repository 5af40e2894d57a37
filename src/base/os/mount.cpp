#include "base/os/mount.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/os/interceptor.hpp"

namespace hotstart::os {
namespace {

constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;
constexpr std::uint32_t kBcachefsMagic = 0xca451a4e;

// A list of the local ones, because mistaking a local file system for a remote one costs only
// speed.
constexpr std::array<std::uint32_t, 11> kLocalFileSystems{
    EXT4_SUPER_MAGIC,     XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
    TMPFS_MAGIC,          RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,
    EROFS_SUPER_MAGIC_V1, kZfsMagic,       kBcachefsMagic};

}  // namespace

Mount mount_of(const std::filesystem::path& path) {
  struct statfs raw{};
  std::filesystem::path existing = path;
  while (::statfs(existing.c_str(), &raw) != 0 && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  Mount mount{
      .network = std::ranges::count(kLocalFileSystems, static_cast<std::uint32_t>(raw.f_type)) == 0,
      .noexec = (raw.f_flags & ST_NOEXEC) != 0};
  if (Interceptor* const active = interceptor.load(std::memory_order_acquire)) {
    active->describe_mount(path.native(), mount);
  }
  return mount;
}

}  // namespace hotstart::os
