#pragma once

// Under `run --dir`, the job's processes say what they use in a log beside each directory. The log
// stays on its host:
//
//   log = (Use text)*
//
// Whoever cannot add to a log removes it, and without it nothing is published.
//
// The preloaded library includes this, so nothing here may need the C++ library at run time, or
// call a function that the library replaces.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <span>
#include <string_view>

namespace hotstart::toolchain {

/// Holds the logs' paths, without links in them, and with a tab after each.
constexpr const char* kUseLogsVariable = "_HOTSTART_USES";
/// A log's path is its directory's with this.
constexpr std::string_view kUseLogSuffix = ".uses";
/// Set for a compiler that runs past the cache. All the files that it uses then count.
constexpr const char* kInCompilerVariable = "_HOTSTART_IN_COMPILER";

/// To check more paths would delay a job by many seconds.
constexpr std::size_t kMostUses = 50'000;

struct Use {
  // NOLINTNEXTLINE(performance-enum-size): a smaller one would leave padding.
  enum class Kind : std::uint32_t {
    // The text of these is an absolute path.
    program,  ///< It was started.
    read,
    look,  ///< Something was there, which was not opened.
    absence,
    listing,
    other,    ///< No source by its name, but it may say which to use.
    made,     ///< The job wrote it anew.
    moved,    ///< The job renamed something to that.
    written,  ///< A file of the directory was opened for writing.
    placed,   ///< Something in the directory got its name by a rename.

    compile_begins,
    compile_ends,  ///< All that it used has been said.
    unknown,       ///< The text says why not all can be.
    job,           ///< A job begins. See directory::Place.
    conditions,    ///< Those of files that the job found in the directory.
  };

  /// By the wall clock, in nanoseconds.
  std::int64_t time = 0;
  std::int32_t process = 0;
  Kind kind{};
  std::uint64_t size = 0;

  static Use now(Kind kind, std::uint64_t size) noexcept {
    timespec time{};
    ::clock_gettime(CLOCK_REALTIME, &time);
    return {(time.tv_sec * 1'000'000'000) + time.tv_nsec, ::getpid(), kind, size};
  }
};

/// In one write, so that those of several processes do not mix. It is safe in a signal's handler.
inline void append_to_use_log(const char* log, std::span<const iovec> parts) noexcept {
  constexpr rlim_t kLongest = 256 << 20;
  long size = 0;
  for (const iovec& part : parts) size += static_cast<long>(part.iov_len);
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const long file = ::syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CLOEXEC);
  // A write beyond the limit would end the process. Others may append first, hence the margin.
  const bool is_written = file >= 0 &&
                          static_cast<rlim_t>(::syscall(SYS_lseek, file, 0L, SEEK_END) + size) <
                              std::min(limit.rlim_cur / 2, kLongest) &&
                          ::syscall(SYS_writev, file, parts.data(), parts.size()) == size;
  if (file >= 0) ::syscall(SYS_close, file);
  if (!is_written) ::syscall(SYS_unlinkat, AT_FDCWD, log, 0);
}

inline iovec part_of(std::string_view text) noexcept {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): writev only reads it.
  return {const_cast<char*>(text.data()), text.size()};
}

}  // namespace hotstart::toolchain
