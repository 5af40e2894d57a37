// The rest of the library that a job gets under `run --dir`, and only there. It tells the job's use
// logs which program this is, and which sources it opens or looks for. Each function of libc's that
// it replaces is then called as it would have been.
//
// Drawback: it sees nothing of a static program, and nothing that libc opens for itself.

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "toolchain/preload.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::toolchain {
namespace {

using Kind = Use::Kind;
using Path = std::array<char, PATH_MAX>;

constexpr std::string_view kSourceSuffixes =
    " C F F90 H S bc c cc cl clh cpp cppm cu cubin cuh cxx def f f90 h hh hip hpp hxx in inc inl"
    " ipp j2 jinja jinja2 ll mako mlir ptx pxd pyx s spv tcc tmpl tpl tpp ";
constexpr auto kReplaced = std::to_array<const char*>(
    {"open", "open64", "__open_2", "__open64_2", "openat", "openat64", "__openat_2", "__openat64_2",
     "fopen", "fopen64", "stat", "stat64", "__xstat", "__xstat64", "access", "rename", "renameat",
     "renameat2"});

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::array<void*, kReplaced.size()> originals;
/// The variable's value, with a NUL for each tab. A program may write over its environment.
std::string_view logs;
bool is_in_compiler;
bool is_make;
/// Settings are read early, and a data set's files must not fill the log.
std::atomic<int> others_left = 1000;
/// The hashes of what has been told, since a server may look at one file for ever.
std::array<std::atomic<std::uint64_t>, 2 * kMostUses> told;
std::atomic<std::size_t> told_count;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool counts(std::string_view path) {
  return is_in_compiler || has(path, "/include/") || path.starts_with("include/") ||
         (has(path, ".") && is_listed(path.data() + path.rfind('.') + 1, kSourceSuffixes));
}

bool takes_other(std::string_view path) {
  return !path.starts_with("/usr/lib") && !path.starts_with("/usr/share/") &&
         !has(path, "/lib/python3") && !path.ends_with(".pyc") && others_left > 0 &&
         others_left.fetch_sub(1) > 0;
}

std::string_view path_of(int descriptor, Path& buffer) {
  std::array<char, 32> link{"/proc/self/fd/"};
  std::to_chars(link.data() + std::strlen(link.data()), &link.back(), descriptor);
  const long size = descriptor == AT_FDCWD ? ::syscall(SYS_getcwd, buffer.data(), buffer.size()) - 1
                                           : ::readlink(link.data(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

/// Past the limit, the logs go.
bool is_news(Kind kind, std::string_view base, std::string_view name) {
  if (told_count > kMostUses) return false;
  std::uint64_t hash = static_cast<std::uint64_t>(kind) + 1;
  for (const std::string_view part : {base, std::string_view("/"), name}) {
    for (const char letter : part) {
      hash = (hash ^ (hash >> 32) ^ static_cast<unsigned char>(letter)) * 0x9e3779b97f4a7c15;
    }
  }
  hash |= 1;  // Zero marks a free place.
  for (std::size_t at = hash >> 32;; ++at) {
    std::uint64_t found = 0;
    if (told[at % told.size()].compare_exchange_strong(found, hash)) break;
    if (found == hash) return false;
  }
  if (++told_count <= kMostUses) return true;
  for (const char* log = logs.begin(); log != logs.end(); log += std::strlen(log) + 1) {
    ::syscall(SYS_unlinkat, AT_FDCWD, log, 0);
  }
  return false;
}

/// Only `written` and `placed` are told of a log's own directory, and of nothing else.
void tell(Kind kind, std::string_view base, std::string_view name) {
  const std::string_view start = base.empty() ? name : base;
  if (start.starts_with("/proc/") || start.starts_with("/sys/") ||
      (start.starts_with("/dev/") && !start.starts_with("/dev/shm"))) {
    return;
  }
  if (kind < Kind::made && !is_news(kind, base, name)) return;
  const std::string_view slash = base.empty() || base == "/" ? "" : "/";
  Use use = Use::now(kind, base.size() + slash.size() + name.size());
  const std::array parts{iovec{&use, sizeof use}, part_of(base), part_of(slash), part_of(name)};
  for (const char* log = logs.begin(); log != logs.end(); log += std::strlen(log) + 1) {
    const std::string_view directory(log, std::strlen(log) - kUseLogSuffix.size());
    const bool is_inside = start.size() > directory.size() && start.starts_with(directory) &&
                           start[directory.size()] == '/';
    if (kind >= Kind::written ? is_inside : !is_inside || has(name, "..") || has(base, "..")) {
      append_to_use_log(log, parts);
    }
  }
}

[[gnu::noinline]] void tell_at(Kind kind, int directory, std::string_view path) {
  if (path.empty()) return;
  Path buffer;
  tell(kind, path.starts_with('/') ? "" : path_of(directory, buffer), path);
}

[[gnu::noinline]] void tell_of(Kind kind, int descriptor) {
  Path buffer;
  tell(kind, "", path_of(descriptor, buffer));
}

/// Runs `note` if the call succeeded or found nothing, and so had a path that can be read.
template <class F>
int noted(int result, F note) {
  const int error = errno;
  if (!logs.empty() && (result >= 0 || error == ENOENT || error == ENOTDIR)) note();
  errno = error;
  return result;
}

int opened(int directory, const char* path, int flags, int file) {
  return noted(file, [&] {
    const int access = flags & O_ACCMODE;
    if ((flags & (O_DIRECTORY | O_PATH)) != 0 || (file < 0 && access != O_RDONLY)) return;
    if (access != O_RDONLY) tell_of(Kind::written, file);
    if (file < 0) {
      if (counts(path)) tell_at(Kind::absence, directory, path);
    } else if ((flags & (O_TRUNC | O_EXCL)) != 0) {
      if (counts(path) || takes_other(path)) tell_at(Kind::made, directory, path);
    } else if (access != O_WRONLY && counts(path)) {
      tell_at(Kind::read, directory, path);
      tell_of(Kind::read, file);  // The way to it may be a link that the job made.
    } else if (access != O_WRONLY && takes_other(path)) {
      tell_at(Kind::other, directory, path);
    }
  });
}

// make goes by the dates of what it looks at. Python looks at a module, and then reads its
// bytecode.
int looked(const char* path, int result) {
  return noted(result, [&] {
    if (counts(path) || (is_make && result == 0)) {
      tell_at(result == 0 ? Kind::look : Kind::absence, AT_FDCWD, path);
    } else if (result == 0 && std::string_view(path).ends_with(".py") && takes_other(path)) {
      tell_at(Kind::other, AT_FDCWD, path);
    }
  });
}

int moved(int directory, const char* path, int result) {
  return noted(result, [&] {
    if (result != 0) return;
    if (counts(path)) tell_at(Kind::moved, directory, path);
    const long file = ::syscall(SYS_openat, directory, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) return;
    tell_of(Kind::placed, static_cast<int>(file));
    ::syscall(SYS_close, file);
  });
}

consteval std::size_t index_of(std::string_view name) {
  return std::ranges::find(kReplaced, name) - kReplaced.begin();
}

/// An allocator that is setting itself up may call before `start_watching`, and dlsym allocates. So
/// until then, and where libc has hidden the function, the system is called directly.
template <class Direct, class... Arguments>
int pass_on(std::size_t index, Direct direct, Arguments... arguments) {
  auto* const original = reinterpret_cast<int (*)(Arguments...)>(originals[index]);
  return original != nullptr ? original(arguments...) : static_cast<int>(direct());
}

template <class... First>
int pass_open(std::size_t index, int at, const char* path, int flags, int mode, First... first) {
  const auto direct = [&] { return ::syscall(SYS_openat, at, path, flags, mode); };
  return opened(at, path, flags, pass_on(index, direct, first..., path, flags, mode));
}

template <class... First>
int pass_stat(std::size_t index, const char* path, void* status, First... first) {
  const auto direct = [&] { return ::syscall(SYS_newfstatat, AT_FDCWD, path, status, 0); };
  return looked(path, pass_on(index, direct, first..., path, status));
}

int pass_access(std::size_t index, const char* path, int mode) {
  const auto direct = [&] { return ::syscall(SYS_faccessat, AT_FDCWD, path, mode); };
  return looked(path, pass_on(index, direct, path, mode));
}

template <class... Arguments>
int pass_rename(std::size_t index, int from_at, const char* from, int at, const char* path,
                unsigned flags, Arguments... arguments) {
  const auto direct = [&] { return ::syscall(SYS_renameat2, from_at, from, at, path, flags); };
  return moved(at, path, pass_on(index, direct, arguments...));
}

FILE* pass_fopen(std::size_t index, const char* path, const char* mode) {
  void* const original =
      originals[index] != nullptr ? originals[index] : ::dlsym(RTLD_NEXT, kReplaced[index]);
  FILE* const stream = reinterpret_cast<FILE* (*)(const char*, const char*)>(original)(path, mode);
  const int access = has(mode, "+") ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY;
  opened(AT_FDCWD, path, access | (mode[0] == 'w' ? O_TRUNC : 0),
         stream != nullptr ? ::fileno(stream) : -1);
  return stream;
}

/// Before the constructor that may start this process over.
[[gnu::constructor(101)]] void start_watching() {
  const int error = errno;
  // NOLINTBEGIN(concurrency-mt-unsafe,performance-no-int-to-ptr)
  for (std::size_t i = 0; i < kReplaced.size(); ++i) {
    originals[i] = ::dlsym(RTLD_NEXT, kReplaced[i]);
  }
  ::dlerror();
  const char* const value = std::getenv(kUseLogsVariable);
  const auto* const path = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  is_in_compiler = std::getenv(kInCompilerVariable) != nullptr;
  // NOLINTEND(concurrency-mt-unsafe,performance-no-int-to-ptr)
  const std::string_view name = last_name(path != nullptr ? path : "");
  is_make = name == "make" || name == "gmake";
  // Hotstart says itself what its compilers use, and a tracer of its own would see the log grow.
  const bool is_ours = name == "hotstart" || ::prctl(PR_GET_TIMERSLACK) == kOwnCompileSlack;
  char* const copy = value != nullptr && !name.empty() && !is_ours ? ::strdup(value) : nullptr;
  if (copy != nullptr) {
    const std::size_t size = std::string_view(copy).rfind('\t') + 1;
    std::replace(copy, copy + size, '\t', '\0');
    logs = {copy, size};
    tell_at(Kind::program, AT_FDCWD, path);
    for (link_map* map = _r_debug.r_map; is_in_compiler && map != nullptr; map = map->l_next) {
      if (map->l_name[0] == '/' && map->l_ld != &_DYNAMIC[0]) tell(Kind::read, "", map->l_name);
    }
  }
  errno = error;
}

}  // namespace

// Under other names, since libc's headers declare these with attributes of their own. A mode that
// the caller left out is passed on like any other, and ignored.
// NOLINTBEGIN(cppcoreguidelines-macro-usage,bugprone-macro-parentheses,misc-use-internal-linkage)
#define REPLACE(type, name, parameters, pass, ...)                          \
  [[gnu::visibility("default")]] type replaces##name parameters asm(#name); \
  type replaces##name parameters { return pass(index_of(#name), __VA_ARGS__); }

// clang-format off
REPLACE(int, open, (const char* path, int flags, int mode), pass_open, AT_FDCWD, path, flags, mode)
REPLACE(int, open64, (const char* path, int flags, int mode), pass_open, AT_FDCWD, path, flags, mode)
REPLACE(int, __open_2, (const char* path, int flags), pass_open, AT_FDCWD, path, flags, 0)
REPLACE(int, __open64_2, (const char* path, int flags), pass_open, AT_FDCWD, path, flags, 0)
REPLACE(int, openat, (int at, const char* path, int flags, int mode), pass_open, at, path, flags, mode, at)
REPLACE(int, openat64, (int at, const char* path, int flags, int mode), pass_open, at, path, flags, mode, at)
REPLACE(int, __openat_2, (int at, const char* path, int flags), pass_open, at, path, flags, 0, at)
REPLACE(int, __openat64_2, (int at, const char* path, int flags), pass_open, at, path, flags, 0, at)
REPLACE(FILE*, fopen, (const char* path, const char* mode), pass_fopen, path, mode)
REPLACE(FILE*, fopen64, (const char* path, const char* mode), pass_fopen, path, mode)
REPLACE(int, stat, (const char* path, void* status), pass_stat, path, status)
REPLACE(int, stat64, (const char* path, void* status), pass_stat, path, status)
REPLACE(int, __xstat, (int version, const char* path, void* status), pass_stat, path, status, version)
REPLACE(int, __xstat64, (int version, const char* path, void* status), pass_stat, path, status, version)
REPLACE(int, access, (const char* path, int mode), pass_access, path, mode)
REPLACE(int, rename, (const char* from, const char* to), pass_rename, AT_FDCWD, from, AT_FDCWD, to, 0, from, to)
REPLACE(int, renameat, (int from_at, const char* from, int at, const char* to), pass_rename, from_at, from, at, to, 0, from_at, from, at, to)
REPLACE(int, renameat2, (int from_at, const char* from, int at, const char* to, unsigned flags), pass_rename, from_at, from, at, to, flags, from_at, from, at, to, flags)
// clang-format on
// NOLINTEND(cppcoreguidelines-macro-usage,bugprone-macro-parentheses,misc-use-internal-linkage)

}  // namespace hotstart::toolchain
