#include "base/os/mount.hpp"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>

#include "base/os/interceptor.hpp"

namespace hotstart::os {
namespace {

constexpr std::uint32_t kFuseMagic = 0x65735546;
constexpr std::uint32_t kCifsMagic = 0xff534d42;
constexpr std::uint32_t kSmb2Magic = 0xfe534d42;
constexpr std::uint32_t kZfsMagic = 0x2fc12fc1;
constexpr std::uint32_t kBcachefsMagic = 0xca451a4e;

// A list of the local ones, because mistaking a local file system for a remote one costs only
// speed.
constexpr std::array<std::uint32_t, 15> kLocalFileSystems{
    EXT4_SUPER_MAGIC,     XFS_SUPER_MAGIC,    BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
    TMPFS_MAGIC,          RAMFS_MAGIC,        OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,
    EROFS_SUPER_MAGIC_V1, kZfsMagic,          kBcachefsMagic,        PROC_SUPER_MAGIC,
    SYSFS_MAGIC,          CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC};

// Their servers date the files. Here too a missing one costs only hits.
constexpr std::array<std::uint32_t, 4> kServedFileSystems{NFS_SUPER_MAGIC, kCifsMagic, kSmb2Magic,
                                                          V9FS_MAGIC};

}  // namespace

std::string file_system_of(const std::filesystem::path& existing) {
  struct Close {
    void operator()(std::FILE* table) const noexcept { ::endmntent(table); }
  };
  const std::unique_ptr<std::FILE, Close> table(::setmntent("/proc/self/mounts", "re"));
  std::error_code gone;
  const std::string path = std::filesystem::canonical(existing, gone) / "";
  std::string type = "an unknown file system";
  std::size_t longest = 0;
  mntent mount{};
  std::array<char, 8192> line{};
  while (table && ::getmntent_r(table.get(), &mount, line.data(), line.size()) != nullptr) {
    const std::string point = std::filesystem::path(mount.mnt_dir) / "";
    if (point.size() < longest || !path.starts_with(point)) continue;
    longest = point.size();
    type = mount.mnt_type;
  }
  return type;
}

Mount mount_of(const std::filesystem::path& path) {
  struct statfs raw{};
  std::filesystem::path existing = path;
  while (::statfs(existing.c_str(), &raw) != 0 && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  const auto magic = static_cast<std::uint32_t>(raw.f_type);
  // All of FUSE has one number. That overlay is the disk of a rootless container.
  const std::string fuse = magic == kFuseMagic ? file_system_of(existing) : "";
  const bool is_local =
      fuse == "fuse.fuse-overlayfs" || std::ranges::count(kLocalFileSystems, magic) > 0;
  const bool is_served = fuse == "virtiofs" || std::ranges::count(kServedFileSystems, magic) > 0;
  Mount mount{.network = !is_local,
              .noexec = (raw.f_flags & ST_NOEXEC) != 0,
              .dated_by_writers = !is_local && !is_served};
  if (Interceptor* const active = interceptor.load(std::memory_order_acquire)) {
    active->describe_mount(path.native(), mount);
  }
  return mount;
}

}  // namespace hotstart::os
