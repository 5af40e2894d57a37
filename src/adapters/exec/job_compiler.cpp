#include "adapters/exec/job_compiler.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/os/identity.hpp"
#include "base/os/spawning.hpp"
#include "core/settings/config.hpp"
#include "toolchain/compiler_names.hpp"
#include "toolchain/preload.hpp"
#include "toolchain/toolchain.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::exec {
namespace {

std::string program_of(const std::string& link) {
  std::error_code gone;
  return std::filesystem::canonical(link, gone).filename();
}

/// Wrappers such as `afl-gcc` and Cray's `cc` are steered by variables that no key has.
bool is_real_compiler(const toolchain::ProgramName& name) {
  if (name.target.empty()) return name.tool != "cc";
  return std::ranges::count(name.target, '-') > 1;
}

bool is_under_another_cache() {
  for (std::string id = std::to_string(::getppid()); id != "0";) {
    if (toolchain::is_launcher(program_of("/proc/" + id + "/exe"))) return true;
    // "ID (NAME) STATE PARENT ...", where the name may hold anything.
    std::string status;
    os::attempt([&] { status = os::read_file("/proc/" + id + "/stat").value_or(""); });
    const Words rest = toolchain::split(status.substr(status.rfind(')') + 1), " ");
    id = rest.size() > 1 ? rest[1] : "0";
  }
  return false;
}

/// It asks about the compiler, the sources or this very run, or has another program run.
bool is_query(const std::string& word) {
  return toolchain::is_one_of(
             word, {"-E", "-M", "-MM", "-v", "-V", "-###", "--verbose", "--version", "--preprocess",
                    "--generate-dependencies", "-fsyntax-only", "-dryrun", "--dryrun", "-run",
                    "--run", "-wrapper", "-cc1", "-cc1as"}) ||
         toolchain::starts_with_any(
             word, {"-print-", "--print-", "--help", "-time", "--time", "-ftime-", "-fmem-report"});
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// Under the cache, the compiler would not have this process's descriptors.
bool names_a_stream(const std::string& word) {
  return word == "-" || has_any(word, {"/dev/std", "/dev/fd/", "/dev/tty", "/proc/self/"});
}

/// A test of autoconf's, CMake's or Meson's. It is small, and many are meant to fail.
bool is_probe(const std::string& path) {
  return has_any(path,
                 {"/conftest.", "/CMakeTmp/", "/CMakeScratch/", "/CompilerId", "/meson-private/"});
}

/// The result or the messages depend on files' times, on make's job server, or on chance.
bool depends_on_more(const Words& arguments) {
  const bool links = std::ranges::count(arguments, "-c") == 0;
  return std::ranges::any_of(arguments, [&](const std::string& word) {
    return word == "-include-pch" || word == "-fmodules" || word.ends_with("build-id=uuid") ||
           (links && word.starts_with("-flto"));
  });
}

/// Whether the same command may come again, and makes files from files.
bool is_worth_caching(std::string_view compiler, const Words& given) {
  if (std::ranges::any_of(given, names_a_stream)) return false;
  Words response_files;
  const Words arguments = toolchain::expand_response_files(given, response_files);
  if (depends_on_more(arguments)) return false;
  const std::filesystem::path temporary = os::temporary_directory() / "";
  const std::filesystem::path here = std::filesystem::current_path();
  bool has_input = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    // To ptxas and the linker, `-v` and `-E` are options of a real run.
    const bool is_passed_on =
        i > 0 && toolchain::is_one_of(arguments[i - 1], {"-Xptxas", "--ptxas-options", "-Xlinker"});
    const bool is_report = compiler == "ptxas" && toolchain::is_one_of(word, {"-v", "--verbose"});
    if (names_a_stream(word) || (is_query(word) && !is_passed_on && !is_report)) return false;
    if (word.starts_with('-')) continue;
    const std::filesystem::path path = here / word;
    if (is_probe(path)) return false;
    const bool is_output = i > 0 && arguments[i - 1] == "-o";
    const auto status = toolchain::peek(word);
    const bool is_input = !is_output && status && status->is_file();
    // Such a file has a random name, as those have that XLA gives to ptxas.
    if ((is_input || is_output) && word.starts_with('/') && path.parent_path() / "" == temporary) {
      return false;
    }
    // So has a hidden output, which its tool renames once it is whole.
    if (is_output && toolchain::file_name(word).starts_with('.')) return false;
    has_input = has_input || is_input;
  }
  return has_input;
}

/// A driver finds its parts by its zeroth argument, which the cache replaces by `path`.
bool is_called_by_its_path(const std::string& path, const std::string& zeroth) {
  return path.find('/') != std::string::npos && os::find_program(zeroth, os::search_path()) == path;
}

/// A terminal changes the messages' colours and width, and a stream that cannot be written the
/// status. There the compiler gives them itself.
bool takes_text(int stream) {
  struct stat status{};
  if (::fstat(stream, &status) != 0 || (::fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    return false;
  }
  const dev_t null_device = makedev(1, 3);
  return !S_ISCHR(status.st_mode) || status.st_rdev == null_device;
}

bool should_cache(const std::string& path, const Words& words) {
  const std::string program = program_of(path);
  const toolchain::ProgramName name(program);
  if (name.compiler().empty() || !is_real_compiler(name) ||
      !is_called_by_its_path(path, words.at(0)) ||
      !is_worth_caching(name.compiler(), {words.begin() + 1, words.end()}) ||
      is_under_another_cache()) {
    return false;
  }
  return toolchain::is_switched_on(settings::load_config(), name.compiler());
}

}  // namespace

void leave_preload() {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  if (const auto users = toolchain::users_preload()) {
    ::setenv("LD_PRELOAD", users->c_str(), 1);
  } else {
    ::unsetenv("LD_PRELOAD");
  }
  // Even if the library comes in by another way, it cannot start this process over again.
  ::unsetenv(std::string(toolchain::kProgramVariable).c_str());
  // NOLINTEND(concurrency-mt-unsafe)
}

Result execute_for_job(const std::string& path, const Words& words) {
  const std::string preload = os::variable("LD_PRELOAD").value_or("");
  leave_preload();
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  try {
    if (should_cache(path, words)) {
      Request request{.command = words, .is_for_job = true};
      request.command[0] = path;
      Result result = execute(request);
      const bool is_exact = (result.outcome.err.empty() || takes_text(STDERR_FILENO)) &&
                            (result.outcome.out.empty() || takes_text(STDOUT_FILENO));
      if (is_exact || result.outcome.interrupted) return result;
    }
  } catch (const MissError&) {
    throw;
  } catch (const std::exception& error) {
    static_cast<void>(error);  // Whatever it was, the compile does not need the cache.
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if (os::variable(toolchain::kUseLogsVariable)) {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    ::setenv("LD_PRELOAD", preload.c_str(), 1);
    ::setenv(toolchain::kInCompilerVariable, "1", 1);
    // NOLINTEND(concurrency-mt-unsafe)
  }
  const os::Launch launch{.words = words};
  ::execv(path.c_str(), os::arguments_of(launch).data());
  throw os::Error(errno, "run", path);
}

}  // namespace hotstart::exec
