#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "insight/sinks/run_log.hpp"

namespace hotstart::report {

/// One `hotstart run`, after it has ended.
struct Run {
  /// The label, or the program and its script. Never its arguments, which may hold secrets.
  std::string title;
  std::string host;
  /// By the wall clock.
  os::Duration start{};
  os::Duration duration{};
  int status = 0;
  sinks::RunCounts counts;
  /// Their starts count from the run's, and they end within it. Sorted by `sort_events`.
  std::vector<sinks::RunEvent> events;
  /// How many short events are left out.
  std::uint64_t omitted = 0;
};

using sinks::kEventNames;

constexpr std::string_view kind_of(const sinks::RunEvent& event) {
  return kEventNames.at(static_cast<std::size_t>(event.kind));
}

inline std::string_view name_of(const sinks::RunEvent& event) {
  const std::string_view name(event.name.data(), event.name.size());
  return name.substr(0, name.find('\0'));
}

/// By start, and each before those that it encloses.
inline void sort_events(std::vector<sinks::RunEvent>& events) {
  std::ranges::sort(events, {}, [](const sinks::RunEvent& event) {
    return std::pair(event.start, -event.duration);
  });
}

/// Leaves out all but the `count` longest events.
inline void keep_longest(Run& run, std::size_t count) {
  if (run.events.size() <= count) return;
  std::ranges::nth_element(run.events, run.events.begin() + static_cast<std::ptrdiff_t>(count),
                           std::greater(), &sinks::RunEvent::duration);
  run.omitted += run.events.size() - count;
  run.events.resize(count);
  sort_events(run.events);
}

/// Such as "42 hits, 3 compiles, 1.2 min saved", with any compiles that bypassed the cache.
std::string tally_of(const Run& run);

/// HTML: where the time of the busiest process went.
std::string phases_of(const Run& run);

/// HTML: a row for each process, and the run's events along them.
std::string timeline_of(Run run, bool open);

/// In the JSON object form of the Trace Event Format, which Perfetto reads.
std::string as_trace(const Run& run);

}  // namespace hotstart::report
