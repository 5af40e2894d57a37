#include "base/os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/os/size_limit.hpp"
#include "base/os/syscall.hpp"

namespace hotstart::os {
namespace {

Duration to_duration(const timespec& time) {
  // Times beyond 2106 would overflow once durations are subtracted.
  constexpr std::int64_t kLatest = std::int64_t{1} << 32;
  return std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, -kLatest, kLatest)) +
         Duration(time.tv_nsec);
}

Status to_status(const struct stat& raw) {
  return {.device = raw.st_dev,
          .inode = raw.st_ino,
          .size = static_cast<std::uint64_t>(raw.st_size),
          .links = raw.st_nlink,
          .modified = to_duration(raw.st_mtim),
          .changed = to_duration(raw.st_ctim),
          .mode = raw.st_mode,
          .owner = raw.st_uid};
}

/// True on success and false for an absent path.
bool found(long result, std::string_view action, PathArg path) {
  if (result >= 0) return true;
  if (means_absent(errno)) return false;
  throw Error(errno, action, path.c_str());
}

Fd open_with(PathArg path, int flags) {
  const int fd = through_seam(Call::open, path.c_str(), [&] {
    return ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  });
  return found(fd, "open", path) ? Fd(fd) : Fd();
}

std::optional<Status> status_with(PathArg path, int flags) {
  struct stat raw{};
  const int result = through_seam(Call::stat, path.c_str(),
                                  [&] { return ::fstatat(AT_FDCWD, path.c_str(), &raw, flags); });
  if (!found(result, "examine", path)) return std::nullopt;
  return to_status(raw);
}

}  // namespace

Error::Error(int code, std::string_view action, std::string_view path)
    : std::system_error(code, std::generic_category(),
                        fmt::format("cannot {}{}{}", action, path.empty() ? "" : " ", path)) {}

bool Status::is_file() const noexcept { return S_ISREG(mode); }

bool Status::is_directory() const noexcept { return S_ISDIR(mode); }

bool Status::is_link() const noexcept { return S_ISLNK(mode); }

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Status Fd::status() const {
  struct stat raw{};
  if (through_seam(Call::stat, "", [&] { return ::fstat(fd_, &raw); }) < 0) {
    throw Error(errno, "examine an open file");
  }
  return to_status(raw);
}

std::size_t Fd::read_at(std::uint64_t offset, void* buffer, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = through_seam(Call::read, "", [&] {
      return ::pread(fd_, static_cast<char*>(buffer) + done, size - done,
                     static_cast<off_t>(offset + done));
    });
    if (count < 0) throw Error(errno, "read");
    if (count == 0) break;
    done += count;
  }
  return done;
}

void Fd::write_at(std::uint64_t offset, std::string_view bytes) const {
  const SizeLimitGuard guard;
  while (!bytes.empty()) {
    const ssize_t count = through_seam(Call::write, "", [&] {
      return ::pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (count <= 0) throw Error(count < 0 ? errno : ENOSPC, "write");
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Fd::append(std::string_view bytes) const {
  const SizeLimitGuard guard;
  const ssize_t count = through_seam(Call::write, "", [&]() -> ssize_t {
    return ::fcntl(fd_, F_SETFL, O_APPEND) < 0 ? -1 : ::write(fd_, bytes.data(), bytes.size());
  });
  if (count != std::ssize(bytes)) throw Error(count < 0 ? errno : ENOSPC, "write");
}

void Fd::sync() const {
  if (through_seam(Call::sync, "", [&] { return ::fdatasync(fd_); }) < 0 && errno != EINVAL) {
    throw Error(errno, "sync");
  }
}

// A file system flushes at each close, not only at the last one.
void Fd::check_close() const {
  const int result = through_seam(Call::close, "", [&] {
    const int copy = ::fcntl(fd_, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? copy : ::close(copy);
  });
  if (result < 0) throw Error(errno, "finish writing");
}

void Fd::set_mode(mode_t mode) const {
  if (through_seam(Call::chmod, "", [&] { return ::fchmod(fd_, mode); }) < 0) {
    throw Error(errno, "set permissions");
  }
}

void Fd::set_modified(Duration time) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {seconds.count(), (time - seconds).count()}}};
  if (through_seam(Call::touch, "", [&] { return ::futimens(fd_, times.data()); }) < 0) {
    throw Error(errno, "set a file's time");
  }
}

void Fd::truncate(std::uint64_t size) const {
  const SizeLimitGuard guard;
  const auto call = [&] { return ::ftruncate(fd_, static_cast<off_t>(size)); };
  if (through_seam(Call::write, "", call) < 0) throw Error(errno, "truncate");
}

Fd open_for_reading(PathArg path) { return open_with(path, O_RDONLY); }

Fd open_existing(PathArg path) { return open_with(path, O_RDWR | O_NOFOLLOW); }

Fd create_exclusive(PathArg path, mode_t mode) {
  Fd file(through_seam(Call::create, path.c_str(), [&] {
    return ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }));
  if (!file && errno != EEXIST) throw Error(errno, "create", path.c_str());
  // Some file systems have no modes to set.
  if (file && (mode & S_IRWXG) != 0) attempt([&] { file.set_mode(mode); });
  return file;
}

Fd open_or_create(PathArg path, mode_t mode) {
  // Others may create and remove the name between our two steps, but hardly time after time.
  for (int round = 0; round < 16; ++round) {
    if (Fd file = open_existing(path)) return file;
    if (Fd file = create_exclusive(path, mode)) return file;
  }
  throw Error(ESTALE, "open", path.c_str());
}

Fd create_anonymous(PathArg name) {
  Fd file(::memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) throw Error(errno, "create a file in memory");
  return file;
}

Fd create_unnamed(PathArg directory) {
  Fd file(through_seam(Call::create, directory.c_str(), [&] {
    return ::open(directory.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
  }));
  if (!file) throw Error(errno, "create a file in", directory.c_str());
  return file;
}

std::optional<std::string> read_file(PathArg path, std::size_t limit) {
  const Fd file = open_for_reading(path);
  if (!file) return std::nullopt;
  std::string content;
  try {
    for (std::size_t step = 4096; content.size() < limit; step *= 2) {
      const std::size_t done = content.size();
      const std::size_t wanted = std::min(step, limit - done);
      content.resize(done + wanted);
      const std::size_t count = file.read_at(done, content.data() + done, wanted);
      content.resize(done + count);
      if (count < wanted) break;
    }
  } catch (const Error& error) {
    if (error.is(ESTALE)) return std::nullopt;
    throw Error(error.code().value(), "read", path.c_str());
  }
  return content;
}

std::optional<Status> status(PathArg path) { return status_with(path, 0); }

std::optional<Status> link_status(PathArg path) { return status_with(path, AT_SYMLINK_NOFOLLOW); }

std::optional<Status> fresh_status(PathArg path) {
  struct statx raw{};
  const auto call = [&] {
    return ::statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &raw);
  };
  if (!found(through_seam(Call::stat, path.c_str(), call), "examine", path)) return std::nullopt;
  return Status{.device = makedev(raw.stx_dev_major, raw.stx_dev_minor),
                .inode = raw.stx_ino,
                .size = raw.stx_size,
                .links = raw.stx_nlink,
                .modified = to_duration({raw.stx_mtime.tv_sec, raw.stx_mtime.tv_nsec}),
                .changed = to_duration({raw.stx_ctime.tv_sec, raw.stx_ctime.tv_nsec}),
                .mode = raw.stx_mode,
                .owner = raw.stx_uid};
}

bool is_writable(PathArg directory) {
  const auto call = [&] {
    return ::faccessat(AT_FDCWD, directory.c_str(), W_OK | X_OK, AT_EACCESS);
  };
  return through_seam(Call::create, directory.c_str(), call) == 0;
}

bool touch(PathArg path) {
  const auto call = [&] { return ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); };
  return found(through_seam(Call::touch, path.c_str(), call), "touch", path);
}

void rename(PathArg from, PathArg to) {
  const auto call = [&] { return std::rename(from.c_str(), to.c_str()); };
  if (through_seam(Call::rename, to.c_str(), call) < 0) throw Error(errno, "publish", to.c_str());
}

bool rename_unless_taken(PathArg from, PathArg to) {
  const auto call = [&] {
    return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
  };
  if (through_seam(Call::rename, to.c_str(), call) == 0) return true;
  if (errno == EEXIST) return false;
  throw Error(errno, "publish", to.c_str());
}

bool unlink(PathArg path) {
  const auto call = [&] { return ::unlink(path.c_str()); };
  return found(through_seam(Call::unlink, path.c_str(), call), "remove", path);
}

bool make_directory(PathArg path, mode_t mode) {
  const auto call = [&] { return ::mkdir(path.c_str(), mode); };
  if (through_seam(Call::make_directory, path.c_str(), call) < 0) {
    if (errno == EEXIST) return false;
    throw Error(errno, "create", path.c_str());
  }
  if ((mode & S_IRWXG) != 0) {
    through_seam(Call::chmod, path.c_str(), [&] { return ::chmod(path.c_str(), mode); });
  }
  return true;
}

void make_directories(const std::filesystem::path& path, mode_t mode) {
  std::vector<std::filesystem::path> missing;
  for (auto next = path; next.has_relative_path() && !os::status(next); next = next.parent_path()) {
    missing.push_back(next);
  }
  for (; !missing.empty(); missing.pop_back()) make_directory(missing.back(), mode);
}

bool remove_directory(PathArg path) {
  const int result =
      through_seam(Call::remove_directory, path.c_str(), [&] { return ::rmdir(path.c_str()); });
  if (result < 0 && (errno == ENOTEMPTY || errno == EEXIST)) return false;
  return found(result, "remove", path);
}

void remove_tree(const std::string& path) {
  const auto top = link_status(path);
  if (!top) return;
  if (!top->is_directory()) {
    unlink(path);
    return;
  }
  for (const std::string& name : list_directory(path))
    remove_tree(fmt::format("{}/{}", path, name));
  remove_directory(path);
}

std::vector<std::string> list_directory(PathArg path, std::size_t limit) {
  std::vector<std::string> names;
  const Fd directory = open_with(path, O_RDONLY | O_DIRECTORY);
  if (!directory) return names;
  alignas(dirent64) std::array<char, 16384> buffer;
  while (names.size() < limit) {
    const ssize_t size = through_seam(Call::list, path.c_str(), [&] {
      return ::syscall(SYS_getdents64, directory.get(), buffer.data(), buffer.size());
    });
    if (!found(size, "list", path) || size == 0) break;
    for (ssize_t offset = 0; offset < size && names.size() < limit;) {
      const auto* const item = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = buffer.data() + offset + offsetof(dirent64, d_name);
      if (name != "." && name != "..") names.emplace_back(name);
      offset += item->d_reclen;
    }
  }
  return names;
}

}  // namespace hotstart::os
