#include "core/disk/pins.hpp"

#include <cerrno>
#include <mutex>

namespace hotstart::disk {
namespace {

std::uint64_t byte_of(const ItemName& files) { return files.content.value_or(0) >> 2; }

}  // namespace

void Pins::renew_locked(const Layout& layout) {
  if (file_ && file_.fd().status().links > 0) return;
  file_ = layout.open_lock_file(layout.pins());
  for (const auto& [byte, count] : counts_) (void)file_.try_share_byte(byte);
}

void Pins::renew(const Layout& layout) {
  const std::lock_guard lock(mutex_);
  renew_locked(layout);
}

void Pins::add(const Layout& layout, const ItemName& files) {
  const std::lock_guard lock(mutex_);
  renew_locked(layout);
  if (!file_.try_share_byte(byte_of(files))) throw os::Error(EAGAIN, "pin", layout.path(files));
  ++counts_[byte_of(files)];
}

void Pins::remove(const ItemName& files) noexcept {
  const std::lock_guard lock(mutex_);
  const auto pinned = counts_.find(byte_of(files));
  if (pinned == counts_.end() || --pinned->second > 0) return;
  counts_.erase(pinned);
  if (file_) os::attempt([&] { file_.unlock_byte(byte_of(files)); });
}

bool is_pinned(const Layout& layout, const ItemName& files) noexcept {
  bool pinned = false;
  os::attempt(
      [&] { pinned = layout.open_lock_file(layout.pins()).is_byte_locked(byte_of(files)); });
  return pinned;
}

os::LockFile lock_unless_pinned(const Layout& layout, const ItemName& files) {
  os::LockFile pins = layout.open_lock_file(layout.pins());
  // Where locks do not work, nobody can have pinned anything.
  bool pinned = false;
  os::attempt([&] { pinned = !pins.try_lock_byte(byte_of(files)); });
  return pinned ? os::LockFile() : std::move(pins);
}

}  // namespace hotstart::disk
