#pragma once

// The library by which a job's compilers come under the cache: how a job is given it, and how
// Hotstart's own compiles are kept from it. The library is in src/adapters/exec/preload.
//
// Stand-ins on PATH would miss absolute paths, mislead tools that find CUDA from nvcc's path, and
// stay in generated build files. Drawbacks: every process loads the library, and the loader
// complains where the variable arrives without the file.

#include <optional>
#include <string>
#include <string_view>

#include "toolchain/words.hpp"

namespace hotstart::settings {
struct Config;
}  // namespace hotstart::settings

namespace hotstart::toolchain {

/// How the library's item in LD_PRELOAD ends. glibc's loader expands $PLATFORM, so a 32-bit program
/// finds an empty library of its own kind and prints no error. musl's does not, finds nothing, and
/// says nothing.
constexpr std::string_view kPreloadTail = "/$PLATFORM/libhotstart-preload.so";

/// Holds the path of the command line, which the library starts as
/// `hotstart --as-compiler PATH ARGV...`.
constexpr std::string_view kProgramVariable = "_HOTSTART_PROGRAM";
constexpr const char* kAsCompiler = "--as-compiler";

/// The timer slack, in nanoseconds, of a thread whose compilers the library leaves alone. Unlike a
/// variable, that belongs to one thread, and reaches all that the thread starts. The usual is
/// 50000.
constexpr int kOwnCompileSlack = 50017;

/// Programs that hand their environment to another root directory, user, machine or loader. This
/// file may be out of reach there, and each process would print the loader's complaint. `ldd` would
/// list it, and a debugger would be given Hotstart in place of the compiler.
constexpr std::string_view kBorderPrograms =
    " apptainer bsub bwrap ch-run chroot enroot firejail gdb gosu jsrun ldd lldb mpiexec"
    " mpiexec.hydra mpirun nsenter orterun proot prterun qsub runuser salloc sbatch setpriv"
    " shifter singularity srun su unshare valgrind valgrind.bin ";

constexpr std::string_view last_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

/// `list` has a space before and after each word.
constexpr bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = 0;
       !word.empty() && (at = list.find(word, at + 1)) != std::string_view::npos;) {
    if (list[at - 1] == ' ' && at + word.size() < list.size() && list[at + word.size()] == ' ')
      return true;
  }
  return false;
}

constexpr bool is_border(std::string_view name) {
  return is_listed(name, kBorderPrograms) || name.starts_with("qemu-");
}

/// `NAME=value` for a job whose compilers are to go through the command line at `program`. None if
/// the library is not installed with that, or cannot be loaded from there. With `watches`, and
/// inside a job that had that, the library also writes to the use logs.
Words preload_variables(const std::string& program, bool watches = false);

/// LD_PRELOAD without the library.
std::optional<std::string> users_preload();

/// For os::Launch::environment: what keeps the library out of a child.
Words without_preload();

/// Whether the settings leave that compiler, or with no name any, to the cache.
bool is_switched_on(const settings::Config& config, std::string_view compiler = {});

}  // namespace hotstart::toolchain
