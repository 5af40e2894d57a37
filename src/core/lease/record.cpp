#include "core/lease/record.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/encoding/text.hpp"
#include "base/os/identity.hpp"
#include "core/lease/process_tree.hpp"

namespace hotstart::lease {
namespace {

constexpr std::string_view kMagic = "hotstart-lease-1";
constexpr std::string_view kUnknown = "-";

template <class T>
bool take_number(std::string_view& text, T& number) {
  const auto read = parse_number<T>(take_until(text, ' '));
  if (read) number = *read;
  return read.has_value();
}

}  // namespace

HolderRecord HolderRecord::for_this_process(std::chrono::milliseconds interval) {
  return {os::random_number(), 0, interval, ::getpid(), os::process_namespace(), os::host_name(),
          ticks_since_boot()};
}

std::optional<HolderRecord> HolderRecord::parse(std::string_view text) {
  text = text.substr(0, text.find('\n'));  // The rest is of a longer line that it overwrote.
  HolderRecord record;
  std::uint32_t interval = 0;
  if (take_until(text, ' ') != kMagic || !take_number(text, record.token) ||
      !take_number(text, record.beats) || !take_number(text, interval) ||
      !take_number(text, record.pid)) {
    return std::nullopt;
  }
  record.interval = std::chrono::milliseconds(interval);
  if (const auto word = take_until(text, ' '); word != kUnknown) record.pid_namespace = word;
  record.host = take_until(text, ' ');
  if (!take_number(text, record.since)) return record;
  for (std::uint32_t key = 0; record.needs.size() < kLongestChain && take_number(text, key);) {
    record.needs.push_back(key);
  }
  return record;
}

std::string HolderRecord::encode() const {
  std::string line =
      fmt::format("{} {} {} {} {} {} {} {}", kMagic, token, beats, interval.count(), pid,
                  pid_namespace.empty() ? kUnknown : pid_namespace, host, since);
  for (const std::uint32_t key : needs) line += fmt::format(" {}", key);
  return line + '\n';
}

bool HolderRecord::is_local() const {
  return !pid_namespace.empty() && pid_namespace == os::process_namespace();
}

bool HolderRecord::known_dead() const { return !os::may_be_running(pid) && is_local(); }

std::string describe(const std::optional<HolderRecord>& holder) {
  return holder ? fmt::format("process {} on {}", holder->pid, holder->host) : "another process";
}

}  // namespace hotstart::lease
