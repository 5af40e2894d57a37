#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "base/encoding/readable.hpp"
#include "insight/report/html.hpp"
#include "insight/report/run.hpp"

namespace hotstart::report {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kEventsDrawn = 2000;
constexpr std::size_t kProcessesDrawn = 64;
/// Events that overlap go one below the other, down to this depth.
constexpr std::size_t kMostLanes = 8;
/// About one for each pixel.
constexpr double kColumns = 1000;

struct Process {
  std::int32_t id = 0;
  std::vector<const sinks::RunEvent*> events{};
  os::Duration busy{};
};

/// The busiest, in the order of their first events.
std::vector<Process> processes_of(const Run& run, std::uint64_t& omitted) {
  std::map<std::int32_t, Process> by_id;
  for (const sinks::RunEvent& event : run.events) {
    Process& process = by_id.try_emplace(event.process, event.process).first->second;
    process.events.push_back(&event);
    process.busy += event.duration;
  }
  std::vector<Process> processes;
  processes.reserve(by_id.size());
  for (auto& [id, process] : by_id) processes.push_back(std::move(process));
  std::ranges::sort(processes, std::greater(), &Process::busy);
  for (; processes.size() > kProcessesDrawn; processes.pop_back()) {
    omitted += processes.back().events.size();
  }
  std::ranges::sort(processes, {}, [](const Process& process) { return process.events.front(); });
  return processes;
}

std::string process_row(const Process& process, double whole) {
  std::vector<os::Duration> lane_ends;
  std::set<std::pair<sinks::RunEvent::Kind, long>> marked;
  std::string marks;
  for (const sinks::RunEvent* event : process.events) {
    const double start = Seconds(event->start).count();
    const double length = Seconds(event->duration).count();
    // Of marks that would cover each other, one is enough.
    if (length * kColumns < whole &&
        !marked.emplace(event->kind, std::lround(start / whole * kColumns)).second) {
      continue;
    }
    const auto free =
        std::ranges::find_if(lane_ends, [&](auto end) { return end <= event->start; });
    // A mere mark, such as the hit that ends a wait, is not worth a lane of its own.
    const auto lane =
        length > 0 ? std::min<std::size_t>(free - lane_ends.begin(), kMostLanes - 1) : 0;
    lane_ends.resize(std::max(lane_ends.size(), lane + 1));
    lane_ends[lane] = std::max(lane_ends[lane], event->start + event->duration);
    const std::string name = html_text(name_of(*event));
    marks += fmt::format(R"(<span class="event {0}" style="left:{1};width:{2};--lane:{3}" )"
                         R"(title="{0} {4}&#10;{5}at {6}{7}">{8}</span>)",
                         kind_of(*event), percent(start, whole), percent(length, whole), lane, name,
                         length > 0 ? readable_duration(event->duration) + ", " : "",
                         readable_duration(event->start),
                         event->key != Digest{} ? "&#10;key " + short_key(event->key) : "",
                         length * 25 > whole ? name : "");
  }
  return fmt::format(
      R"(<div class="process"><span>{}</span><div class="track" style="--lanes:{}">{}</div></div>)"
      "\n",
      process.id, lane_ends.size(), marks);
}

struct Axis {
  double step;  ///< In seconds.
  std::string html;
};

Axis axis_of(double whole) {
  struct Unit {
    std::string_view name;
    double seconds;
  };
  const Unit unit = whole > 3 * 3600 ? Unit{"h", 3600}
                    : whole > 5 * 60 ? Unit{"min", 60}
                    : whole > 1      ? Unit{"s", 1}
                                     : Unit{"ms", 0.001};
  const double least = whole / unit.seconds / 8;
  const double decade = std::pow(10, std::floor(std::log10(least)));
  constexpr std::array kSteps{1.0, 2.0, 5.0, 10.0, 20.0};
  const double step =
      decade * *std::ranges::find_if(kSteps, [&](double each) { return each * decade >= least; });
  std::string ticks;
  // The last label needs room after it.
  for (int i = 0; i * step * unit.seconds < whole * 0.95; ++i) {
    ticks += fmt::format(R"(<span style="left:{}">{:g} {}</span>)",
                         percent(i * step * unit.seconds, whole), i * step, unit.name);
  }
  return {step * unit.seconds, R"(<div class="process"><span>Process</span><div class="axis">)" +
                                   ticks + "</div></div>"};
}

}  // namespace

std::string timeline_of(Run run, bool open) {
  const std::string tally = tally_of(run);
  const std::string phases = phases_of(run);
  keep_longest(run, kEventsDrawn);
  const double whole = std::max(Seconds(run.duration).count(), 0.001);
  const Axis axis = axis_of(whole);
  std::string rows = axis.html;
  for (const Process& process : processes_of(run, run.omitted)) rows += process_row(process, whole);
  if (run.omitted != 0) {
    rows += fmt::format("<p class=\"quiet\">Not drawn: {}. hotstart run --trace keeps them.</p>",
                        counted(run.omitted, "shorter event"));
  }
  return fmt::format(
      R"(<details class="run"{}><summary><b>{}</b> <span class="quiet">{} on {}, {}{}</span>)"
      R"(<span class="counts">{}</span></summary>{})"
      "\n"
      R"(<div class="timeline" style="--step:{}">{}</div></details>)"
      "\n",
      open ? " open" : "", html_text(run.title), utc_minute(run.start), html_text(run.host),
      readable_duration(run.duration),
      run.status != 0 ? fmt::format(", exit status {}", run.status) : "", tally, phases,
      percent(axis.step, whole), rows);
}

}  // namespace hotstart::report
