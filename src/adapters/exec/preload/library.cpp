// Preloaded into every process of a job. If the process is a compiler, it starts over as
// `hotstart --as-compiler`. So no path changes, and it does not matter what started the compiler.
//
// It defines no symbol and needs only libc. In any other process it makes no system call. Under
// `run --dir`, a job gets a second build, which has watch.cpp too.

#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <span>
#include <string_view>

#include "toolchain/compiler_names.hpp"
#include "toolchain/preload.hpp"

// A program with AddressSanitizer's shared runtime refuses to start if another library comes before
// that, lest it replace malloc. This one replaces nothing, so in such a program it clears its name
// in the loader's list: the check passes over libraries without one. That must come before any
// constructor, and only the resolver of an indirect function runs so early. It cannot call libc.
extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
[[gnu::weak]] void __asan_init();

using Procedure = void (*)();
Procedure resolve_make_way() {
  for (link_map* map = _r_debug.r_map; &__asan_init != nullptr && map != nullptr;
       map = map->l_next) {
    if (map->l_ld == &_DYNAMIC[0]) map->l_name[0] = '\0';
  }
  return [] {};
}
[[gnu::ifunc("resolve_make_way"), gnu::visibility("hidden")]] void make_way();
}

namespace hotstart::toolchain {
namespace {

char* value_of(std::string_view name, char** environment) {
  for (char** item = environment; *item != nullptr; ++item) {
    const std::string_view text = *item;
    if (text.starts_with(name) && (*item)[name.size()] == '=') return *item + name.size() + 1;
  }
  return nullptr;
}

/// In place, because some runtimes read the kernel's array and not libc's.
void leave(char* preload) {
  const std::string_view list = preload != nullptr ? preload : "";
  const std::size_t tail = list.find(kPreloadTail);
  if (tail == std::string_view::npos) return;
  const std::size_t separator = list.find_last_of(" :", tail);
  char* const end = preload + list.size();
  char* const start = separator == std::string_view::npos ? preload : preload + separator;
  std::fill(std::copy(preload + tail + kPreloadTail.size(), end, start), end, '\0');
}

/// A script or a wrapper may have a compiler's name, and is left to start the compiler itself.
bool is_compiler() {
  std::array<char, PATH_MAX> path{};
  return ::readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 &&
         !ProgramName(last_name(path.data())).compiler().empty();
}

/// Returns if it cannot, and the compiler then runs as ever.
void start_over(const char* program, const char* path, std::span<char*> arguments,
                char** environment) {
  const std::array<const char*, 3> first{program, kAsCompiler, path};
  // NOLINTBEGIN(cppcoreguidelines-no-malloc,cppcoreguidelines-owning-memory,cppcoreguidelines-pro-type-const-cast)
  auto* const words =
      static_cast<const char**>(std::calloc(first.size() + arguments.size() + 1, sizeof(char*)));
  if (words == nullptr) return;
  std::ranges::copy(arguments, std::ranges::copy(first, words).out);
  ::execve(program, const_cast<char**>(words), environment);
  std::free(static_cast<void*>(words));
  // NOLINTEND(cppcoreguidelines-no-malloc,cppcoreguidelines-owning-memory,cppcoreguidelines-pro-type-const-cast)
}

/// glibc gives a constructor the arguments of `main`.
[[gnu::constructor]] void on_load(int count, char** arguments, char** environment) {
  make_way();  // Without a call, the linker would drop the resolver.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const path = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  if (path == nullptr || count < 1 || environment == nullptr) return;
  const std::string_view name = last_name(path);
  if (is_border(name)) return leave(value_of("LD_PRELOAD", environment));
  // Without a slash, another loader has started it, and would not start it again.
  if (name == path || ProgramName(name).compiler().empty()) return;
  const char* const program = value_of(kProgramVariable, environment);
  if (program != nullptr && ::prctl(PR_GET_TIMERSLACK) != kOwnCompileSlack && is_compiler()) {
    start_over(program, path, {arguments, static_cast<std::size_t>(count)}, environment);
  }
}

}  // namespace
}  // namespace hotstart::toolchain
