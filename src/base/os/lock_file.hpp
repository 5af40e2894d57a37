#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/os/file.hpp"

namespace hotstart::os {

/// An open file that carries locks, which the system frees when the process dies.
///
/// They are open-file-description locks: two LockFiles exclude each other even in one thread, and
/// closing some other descriptor of the file frees nothing. The child of a fork closes its copy
/// without unlocking, so it neither frees the parent's locks nor keeps them alive; there, the
/// LockFile is empty.
class LockFile {
 public:
  LockFile() = default;
  /// Takes the descriptor that `open` returns, which may be empty. No fork can come between.
  explicit LockFile(const std::function<Fd()>& open);

  /// Creates and locks a file at a fresh `next_path()`, to show that its maker is alive. On a file
  /// system without locks it is merely created.
  static LockFile create_held(const std::function<std::string()>& next_path, mode_t mode);
  /// Locks a file that nobody holds, so that it can be removed. Empty if it is held or absent.
  static LockFile take_abandoned(PathArg path);

  explicit operator bool() const noexcept { return fd_ && *fd_; }
  [[nodiscard]] const Fd& fd() const noexcept { return *fd_; }

  /// Locks the whole file. False if another holds any of it. Never waits.
  [[nodiscard]] bool try_lock() const;
  /// `try_lock`, and false too if the file was removed before the lock was had.
  [[nodiscard]] bool try_own() const { return try_lock() && fd().status().links > 0; }
  /// Locks one byte, which may lie beyond the end of the file.
  [[nodiscard]] bool try_lock_byte(std::uint64_t offset) const;
  [[nodiscard]] bool try_share_byte(std::uint64_t offset) const;
  /// Whether another holds it. Unlike a try, this is in nobody's way.
  [[nodiscard]] bool is_byte_locked(std::uint64_t offset) const;
  void unlock_byte(std::uint64_t offset) const;

 private:
  struct Close {
    void operator()(Fd* fd) const noexcept;
  };

  std::unique_ptr<Fd, Close> fd_;
};

}  // namespace hotstart::os
