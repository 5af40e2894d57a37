#include "core/lease/process_tree.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>
#include <iterator>
#include <map>
#include <sstream>
#include <string>

#include "base/os/file.hpp"

namespace hotstart::lease {
namespace {

/// Ids are used again, so a chain of parents that is read piece by piece may be a circle.
constexpr std::size_t kMostAncestors = 256;

os::Duration tick() { return os::Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK); }

struct ProcessStatus {
  pid_t pid = 0;
  pid_t parent = 0;
  /// With those of the children that it has reaped.
  std::uint64_t ticks_used = 0;
  std::uint64_t started_at = 0;
};

/// `name` is a directory of /proc.
std::optional<ProcessStatus> read_status(std::string_view name) {
  std::optional<ProcessStatus> status;
  os::attempt([&] {
    const std::string line = os::read_file(fmt::format("/proc/{}/stat", name), 1024).value_or("");
    std::istringstream rest(line.substr(line.rfind(')') + 1));
    const std::vector<std::string> words(std::istream_iterator<std::string>{rest}, {});
    // As proc(5) numbers them.
    const auto field = [&](std::size_t number) { return std::stoull(words.at(number - 3)); };
    status = {std::stoi(line), static_cast<pid_t>(field(4)),
              field(14) + field(15) + field(16) + field(17), field(22)};
  });
  return status;
}

}  // namespace

std::uint64_t ticks_since_boot() {
  timespec now{};
  if (::clock_gettime(CLOCK_BOOTTIME, &now) != 0) return 0;
  return (std::chrono::seconds(now.tv_sec) + os::Duration(now.tv_nsec)) / tick();
}

std::vector<Ancestor> ancestors() {
  std::vector<Ancestor> found;
  auto child = read_status("self");
  if (child && child->pid != ::getpid()) return found;  // It is another namespace's /proc.
  while (child && child->parent > 0 && found.size() < kMostAncestors) {
    found.push_back({child->parent, child->started_at});
    child = read_status(std::to_string(child->parent));
  }
  return found;
}

std::optional<os::Duration> processor_time_of_tree(pid_t root) {
  const auto top = read_status(std::to_string(root));
  if (!top) return std::nullopt;
  std::multimap<pid_t, ProcessStatus> by_parent;
  os::attempt([&] {
    for (const std::string& name : os::list_directory("/proc")) {
      if (name.find_first_not_of("0123456789") != std::string::npos) continue;
      if (const auto status = read_status(name)) by_parent.emplace(status->parent, *status);
    }
  });
  std::uint64_t ticks = 0;
  for (std::vector<ProcessStatus> pending{*top}; !pending.empty();) {
    const ProcessStatus process = pending.back();
    pending.pop_back();
    ticks += process.ticks_used;
    while (const auto child = by_parent.extract(process.pid)) pending.push_back(child.mapped());
  }
  return tick() * static_cast<std::int64_t>(ticks);
}

}  // namespace hotstart::lease
