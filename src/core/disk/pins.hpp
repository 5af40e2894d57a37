#pragma once

// A directory of members is pinned by a shared lock on one byte of the `pins` file. So a process
// needs one descriptor for any number of pins, and its death frees them all.

#include <cstdint>
#include <unordered_map>

#include "base/os/lock_file.hpp"
#include "core/disk/layout.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::disk {

/// The pins of one user of a cache directory. They are counted, and the child of a fork has to take
/// its own.
class Pins {
 public:
  /// Throws os::Error if the pin cannot be had.
  void add(const Layout& layout, const ItemName& files);
  void remove(const ItemName& files) noexcept;
  /// Takes every pin again if the `pins` file was removed or the process has forked.
  void renew(const Layout& layout);

 private:
  void renew_locked(const Layout& layout);

  detail::Mutex mutex_;
  os::LockFile file_;
  std::unordered_map<std::uint64_t, std::size_t> counts_;
};

bool is_pinned(const Layout& layout, const ItemName& files) noexcept;

/// Keeps everyone from pinning `files` while it lives. Empty if they are pinned.
os::LockFile lock_unless_pinned(const Layout& layout, const ItemName& files);

}  // namespace hotstart::disk
