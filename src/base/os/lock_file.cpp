#include "base/os/lock_file.hpp"

#include <fcntl.h>

#include <mutex>
#include <unordered_set>

#include "base/os/fork.hpp"
#include "base/os/syscall.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::os {
namespace {

constinit detail::Mutex registry_mutex;

std::unordered_set<Fd*>& registry() {
  static auto* const open_files = [] {
    on_fork_child([]() noexcept {
      for (Fd* const fd : registry()) *fd = Fd();
    });
    return new std::unordered_set<Fd*>;
  }();
  return *open_files;
}

struct flock lock_range(short type, std::uint64_t offset, off_t length) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = length;
  return range;
}

bool set_lock(const Fd& fd, short type, std::uint64_t offset, off_t length) {
  struct flock range = lock_range(type, offset, length);
  if (through_seam(Call::lock, "", [&] { return ::fcntl(fd.get(), F_OFD_SETLK, &range); }) == 0) {
    return true;
  }
  if (errno == EAGAIN || errno == EACCES) return false;
  throw Error(errno, "lock a file");
}

}  // namespace

LockFile::LockFile(const std::function<Fd()>& open) {
  detail::Mutex no_fork;
  const std::lock_guard hold_off(no_fork);
  fd_.reset(new Fd(open()));
  const std::lock_guard lock(registry_mutex);
  registry().insert(fd_.get());
}

LockFile LockFile::create_held(const std::function<std::string()>& next_path, mode_t mode) {
  // A sweep can take the file for abandoned in the moment before it is locked.
  for (int round = 0; round < 8; ++round) {
    LockFile file([&] { return create_exclusive(next_path(), mode); });
    bool swept = false;
    if (file) attempt([&] { swept = !file.try_own(); });
    if (file && !swept) return file;
  }
  throw Error(EEXIST, "create", next_path());
}

LockFile LockFile::take_abandoned(PathArg path) {
  LockFile file([&] { return open_existing(path); });
  return file && file.try_own() ? std::move(file) : LockFile();
}

void LockFile::Close::operator()(Fd* fd) const noexcept {
  detail::Mutex no_fork;
  const std::lock_guard hold_off(no_fork);
  const std::unique_ptr<Fd> owner(fd);
  const std::lock_guard lock(registry_mutex);
  registry().erase(fd);
}

bool LockFile::try_lock() const { return set_lock(*fd_, F_WRLCK, 0, 0); }

bool LockFile::try_lock_byte(std::uint64_t offset) const {
  return set_lock(*fd_, F_WRLCK, offset, 1);
}

bool LockFile::try_share_byte(std::uint64_t offset) const {
  return set_lock(*fd_, F_RDLCK, offset, 1);
}

bool LockFile::is_byte_locked(std::uint64_t offset) const {
  struct flock range = lock_range(F_WRLCK, offset, 1);
  if (through_seam(Call::lock, "", [&] { return ::fcntl(fd_->get(), F_OFD_GETLK, &range); }) < 0) {
    throw Error(errno, "examine a lock");
  }
  return range.l_type != F_UNLCK;
}

void LockFile::unlock_byte(std::uint64_t offset) const { set_lock(*fd_, F_UNLCK, offset, 1); }

}  // namespace hotstart::os
