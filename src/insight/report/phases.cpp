#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/encoding/readable.hpp"
#include "insight/report/html.hpp"
#include "insight/report/run.hpp"

namespace hotstart::report {
namespace {

using EventKind = sinks::RunEvent::Kind;

struct Phase {
  EventKind kind;
  std::string_view label;
  /// Of the phases that a moment lies in, it counts for the one with the highest.
  int rank;
};

constexpr auto kPhases = std::to_array<Phase>({
    {EventKind::importing, "importing frameworks", 7},
    {EventKind::trace, "tracing", 1},
    {EventKind::compile, "compiling", 3},
    {EventKind::bypass, "compiling uncached", 4},
    {EventKind::wait, "waiting", 6},
    {EventKind::fetch, "fetching", 5},
    {EventKind::load, "loading", 2},
});

using Times = std::array<os::Duration, kPhases.size()>;

struct Edge {
  os::Duration time;
  std::size_t phase;
  int step;  ///< 1 where an event starts, and -1 where it ends.
};

Times times_in(std::vector<Edge> edges) {
  std::ranges::sort(edges, {}, &Edge::time);
  Times times{};
  std::array<int, kPhases.size()> open{};
  os::Duration before{};
  for (const Edge& edge : edges) {
    const Phase* inmost = nullptr;
    for (std::size_t i = 0; i < kPhases.size(); ++i) {
      if (open[i] > 0 && (inmost == nullptr || kPhases[i].rank > inmost->rank))
        inmost = &kPhases[i];
    }
    if (inmost != nullptr) times.at(inmost - kPhases.data()) += edge.time - before;
    before = edge.time;
    open.at(edge.phase) += edge.step;
  }
  return times;
}

os::Duration sum_of(const Times& times) {
  os::Duration sum{};
  for (const os::Duration time : times) sum += time;
  return sum;
}

Times times_of_the_busiest(const Run& run) {
  std::map<std::int32_t, std::vector<Edge>> processes;
  for (const sinks::RunEvent& event : run.events) {
    const std::size_t phase =
        std::ranges::find(kPhases, event.kind, &Phase::kind) - kPhases.begin();
    if (phase == kPhases.size()) continue;
    processes[event.process].push_back({event.start, phase, 1});
    processes[event.process].push_back({event.start + event.duration, phase, -1});
  }
  Times busiest{};
  for (auto& [id, edges] : processes) {
    const Times times = times_in(std::move(edges));
    if (sum_of(times) > sum_of(busiest)) busiest = times;
  }
  return busiest;
}

}  // namespace

std::string tally_of(const Run& run) {
  std::uint64_t bypasses = 0;
  os::Duration time{};
  // A callee's compile lies within its caller's. The events are in the order of their starts.
  std::map<std::pair<std::int32_t, std::int32_t>, os::Duration> counted_until;
  for (const sinks::RunEvent& event : run.events) {
    if (event.kind != EventKind::bypass) continue;
    ++bypasses;
    os::Duration& until = counted_until[{event.process, event.thread}];
    const os::Duration start = std::max(until, event.start);
    until = std::max(until, event.start + event.duration);
    time += until - start;
  }
  std::string tally =
      fmt::format("{}, {}, {} saved", counted(run.counts.hits, "hit"),
                  counted(run.counts.compiles, "compile"), readable_duration(run.counts.saved));
  if (bypasses == 0) return tally;
  return fmt::format("{}; {} bypassed the cache and took {}", tally,
                     counted(bypasses, "more compile"), readable_duration(time));
}

std::string phases_of(const Run& run) {
  const Times times = times_of_the_busiest(run);
  std::string bar;
  std::string legend;
  const auto add = [&](std::string_view style, std::string_view label, os::Duration time) {
    if (time <= os::Duration::zero()) return;
    bar += fmt::format(
        R"(<i class="{}" style="width:{}"></i>)", style,
        percent(static_cast<double>(time.count()), static_cast<double>(run.duration.count())));
    legend += fmt::format(R"(<span><i class="{}"></i>{} {}</span> )", style, label,
                          readable_duration(time));
  };
  for (std::size_t i = 0; i < kPhases.size(); ++i) {
    add(kEventNames.at(static_cast<std::size_t>(kPhases[i].kind)), kPhases[i].label, times[i]);
  }
  add("rest", "the rest of the program", run.duration - sum_of(times));
  return fmt::format(R"(<div class="phases">{}</div><p class="legend">{}</p>)", bar, legend);
}

}  // namespace hotstart::report
