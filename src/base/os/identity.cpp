#include "base/os/identity.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/os/file.hpp"

namespace hotstart::os {

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set one.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<std::string> environment_names(std::string_view prefix) {
  std::vector<std::string> names;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::size_t equals = text.find('=');
    if (text.starts_with(prefix) && equals < text.size() - 1) {
      names.emplace_back(text.substr(0, equals));
    }
  }
  return names;
}

std::optional<std::filesystem::path> home_directory() {
  if (const auto home = environment("HOME"); home && home->starts_with('/')) return *home;
  passwd record{};
  passwd* found = nullptr;
  std::vector<char> strings(16384);
  ::getpwuid_r(::geteuid(), &record, strings.data(), strings.size(), &found);
  if (found == nullptr || found->pw_dir == nullptr || found->pw_dir[0] != '/') return std::nullopt;
  return found->pw_dir;
}

std::filesystem::path temporary_directory() {
  const auto chosen = environment("TMPDIR");
  return chosen && chosen->starts_with('/') ? *chosen : "/tmp";
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name[0] != '\0' ? name.data() : "unknown";
}

std::string process_namespace() {
  std::string identity;
  attempt([&] {
    const auto boot = read_file("/proc/sys/kernel/random/boot_id", 36);
    const auto pids = status("/proc/self/ns/pid");
    if (boot && pids) identity = fmt::format("{}/{}", *boot, pids->inode);
  });
  return identity;
}

pid_t thread_id() noexcept { return static_cast<pid_t>(::syscall(SYS_gettid)); }

bool may_be_running(pid_t pid) { return pid <= 0 || ::kill(pid, 0) == 0 || errno != ESRCH; }

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number) return number;
  static std::atomic<std::uint64_t> calls{0};
  const auto process = static_cast<std::uint64_t>(::getpid()) << 40;
  return ((wall_now().count() ^ process) * 0x9e3779b97f4a7c15) + calls.fetch_add(1);
}

std::string random_name() { return fmt::format("{:016x}", random_number()); }

}  // namespace hotstart::os
