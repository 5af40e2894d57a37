#include "core/disk/leftovers.hpp"

#include "base/encoding/wire.hpp"

namespace hotstart::disk {
namespace {

/// Where locks tell nothing, a file this long unwritten has no live owner.
constexpr os::Duration kAbandonedAfter = std::chrono::hours(1);

bool is_temporary(std::string_view name) { return name.size() == 16 && wire::is_hex(name); }

bool is_lease(std::string_view name) {
  const std::size_t dot = name.find('.');
  return dot < name.size() - 1 && ItemName::parse(name.substr(0, dot)) &&
         name.find_first_not_of("0123456789", dot + 1) == std::string_view::npos;
}

bool remove_if_abandoned(const std::string& path, os::Duration now, bool by_lock, bool dry_run) {
  os::LockFile lock;
  if (by_lock && os::attempt([&] { lock = os::LockFile::take_abandoned(path); })) {
    if (!lock) return false;
  } else {
    const auto file = os::link_status(path);
    if (!file || now - file->modified < kAbandonedAfter) return false;
  }
  return dry_run || os::unlink(path);
}

}  // namespace

std::size_t remove_leftovers(const Layout& layout, os::Duration now, bool dry_run,
                             std::size_t limit, bool owners_lock) {
  const bool by_lock = owners_lock && !layout.mount().network;
  std::size_t removed = 0;
  const auto sweep = [&](const std::string& directory, bool (*is_ours)(std::string_view)) {
    for (const std::string& name : os::list_directory(directory, limit)) {
      if (!is_ours(name)) continue;
      os::attempt(
          [&] { removed += remove_if_abandoned(directory + name, now, by_lock, dry_run) ? 1 : 0; });
    }
  };
  sweep(layout.temporaries(), is_temporary);
  sweep(layout.leases(), is_lease);
  return removed;
}

}  // namespace hotstart::disk
