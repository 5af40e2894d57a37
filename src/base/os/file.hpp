#pragma once

// Files and directories. A function here throws os::Error when the system refuses, except where
// "absent" or "exists" is an ordinary answer, which it returns. Descriptors close on exec.

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/os/clock.hpp"

namespace hotstart::os {

/// Reads as "cannot <action> <path>: <the system's reason>".
class Error : public std::system_error {
 public:
  Error(int code, std::string_view action, std::string_view path = {});

  [[nodiscard]] bool is(int errno_value) const noexcept { return code().value() == errno_value; }
};

/// A borrowed, NUL-terminated path, so that no caller has to convert or allocate.
class PathArg {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  PathArg(const char* path) noexcept : text_(path) {}
  PathArg(const std::string& path) noexcept : text_(path.c_str()) {}
  PathArg(const std::filesystem::path& path) noexcept : text_(path.c_str()) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const char* c_str() const noexcept { return text_; }

 private:
  const char* text_;
};

struct Status {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::uint64_t links = 0;
  Duration modified{};
  Duration changed{};
  mode_t mode = 0;
  uid_t owner = 0;

  [[nodiscard]] bool is_file() const noexcept;
  [[nodiscard]] bool is_directory() const noexcept;
  [[nodiscard]] bool is_link() const noexcept;
  [[nodiscard]] bool same_file(const Status& other) const noexcept {
    return device == other.device && inode == other.inode;
  }
  /// Whether it is also of the same content and mode, as far as a status can tell.
  [[nodiscard]] bool same_state(const Status& other) const noexcept {
    return same_file(other) && size == other.size && mode == other.mode &&
           modified == other.modified && changed == other.changed;
  }
};

/// Owns a file descriptor. False when empty.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) noexcept : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  explicit operator bool() const noexcept { return fd_ >= 0; }
  [[nodiscard]] int get() const noexcept { return fd_; }

  [[nodiscard]] Status status() const;
  /// Returns less than `size` only at the end of the file.
  std::size_t read_at(std::uint64_t offset, void* buffer, std::size_t size) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// In one write at the end, even while others append. So does every later write.
  void append(std::string_view bytes) const;
  void sync() const;
  /// Reports what `close` would, such as a full NFS server, and keeps the descriptor open.
  void check_close() const;
  void set_mode(mode_t mode) const;
  void set_modified(Duration time) const;
  void truncate(std::uint64_t size) const;

 private:
  int fd_ = -1;
};

/// Empty if there is no such file. Never blocks on a FIFO.
Fd open_for_reading(PathArg path);
/// Empty if the name exists. Group bits in `mode` are set whatever the umask.
Fd create_exclusive(PathArg path, mode_t mode);
/// For reading and writing. Empty if there is no such file.
Fd open_existing(PathArg path);
Fd open_or_create(PathArg path, mode_t mode);
/// A file in memory that no directory holds.
Fd create_anonymous(PathArg name);
/// A file on the file system of `directory` that has no name, and can never get one.
Fd create_unnamed(PathArg directory);

/// The first `limit` bytes of a file, or nothing if it is absent.
std::optional<std::string> read_file(PathArg path,
                                     std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Follows links.
std::optional<Status> status(PathArg path);
std::optional<Status> link_status(PathArg path);
/// `status`, but a file server is asked, as it is when a file is opened. NFS would answer from what
/// it has kept for up to a minute.
std::optional<Status> fresh_status(PathArg path);

/// Whether this process may create names in that directory.
bool is_writable(PathArg directory);

/// Sets the modification time to now. False if the file is absent.
bool touch(PathArg path);
void rename(PathArg from, PathArg to);
/// False if the name `to` exists.
bool rename_unless_taken(PathArg from, PathArg to);
/// False if the file was absent.
bool unlink(PathArg path);

/// The mode of a directory for files of `file_mode`. What a group may write inherits that group.
constexpr mode_t directory_mode(mode_t file_mode) noexcept {
  return (file_mode & 0020) != 0 ? 02770 : 0700;
}

/// False if the name exists. Group bits in `mode` are set whatever the umask.
bool make_directory(PathArg path, mode_t mode);
/// `make_directory` for `path` and each missing parent.
void make_directories(const std::filesystem::path& path, mode_t mode);
/// False if the directory was absent or not empty.
bool remove_directory(PathArg path);
/// Removes `path` and all below it, without following links.
void remove_tree(const std::string& path);
/// At most `limit` names, in no order. Empty if the directory is absent.
std::vector<std::string> list_directory(
    PathArg path, std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Runs clean-up whose failure costs nothing but space. Returns whether it ran to its end.
template <class F>
bool attempt(F&& action) noexcept {
  try {
    std::forward<F>(action)();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace hotstart::os
