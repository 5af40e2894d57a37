#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "os/file.hpp"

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

  explicit operator bool() const noexcept { return fd_ && *fd_; }
  [[nodiscard]] const Fd& fd() const noexcept { return *fd_; }

  /// Locks the whole file. False if another holds any of it. Never waits.
  [[nodiscard]] bool try_lock() const;
  /// Locks one byte, which may lie beyond the end of the file.
  [[nodiscard]] bool try_lock_byte(std::uint64_t offset) const;
  [[nodiscard]] bool try_share_byte(std::uint64_t offset) const;
  void unlock_byte(std::uint64_t offset) const;

 private:
  struct Close {
    void operator()(Fd* fd) const noexcept;
  };

  std::unique_ptr<Fd, Close> fd_;
};

}  // namespace hotstart::os
