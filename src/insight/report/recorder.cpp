#include "insight/report/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding/readable.hpp"
#include "base/os/identity.hpp"
#include "core/settings/directory.hpp"
#include "insight/report/history.hpp"
#include "insight/report/run.hpp"
#include "insight/why/bypasses.hpp"

namespace hotstart::report {
namespace {

std::string title_of(const std::vector<std::string>& command) {
  const auto file_name = [](const std::filesystem::path& path) { return path.filename().native(); };
  const auto script = std::find_if(command.begin() + 1, command.end(), [](std::string_view word) {
    return word.ends_with(".py") && word.find_first_of("= \n") == std::string_view::npos;
  });
  return file_name(command.front()) + (script != command.end() ? ' ' + file_name(*script) : "");
}

/// Names the run's costliest bypass. Other jobs may write to the same journal meanwhile.
std::string costliest_bypass(const Run& run, const disk::Layout& layout) {
  for (const why::Bypasses& kind : why::read_bypasses(layout, run.start)) {
    if (std::ranges::find(run.events, kind.key, &sinks::RunEvent::key) == run.events.end())
      continue;
    return printable(fmt::format(". {:.80}: {:.160}", kind.title, kind.reason));
  }
  return "";
}

}  // namespace

Recorder::Recorder(const std::vector<std::string>& command, const std::string& label,
                   const std::string& trace_path) {
  if (!trace_path.empty()) trace_.emplace(trace_path, ".json");
  run_.title = label.empty() ? title_of(command) : label;
  run_.host = os::host_name();
  run_.start = os::wall_now();
}

Recorder::Ending Recorder::finish(const settings::Config& config, const sinks::RunLog& run_log,
                                  int status) && {
  constexpr os::Duration kZero{};
  run_.duration = std::max(os::wall_now() - run_.start, kZero);
  run_.status = status;
  run_.counts = run_log.read();
  run_.events = run_log.events();
  std::erase_if(run_.events, [](const sinks::RunEvent& event) {
    return static_cast<std::size_t>(event.kind) >= kEventNames.size();  // A later version's.
  });
  for (sinks::RunEvent& event : run_.events) {
    sinks::add_to_run(event);
    // The wall clock may have been set meanwhile.
    event.start = std::clamp(event.start - run_.start, kZero, run_.duration);
    event.duration = std::clamp(event.duration, kZero, run_.duration - event.start);
  }
  const auto is_attach = [](const sinks::RunEvent& event) {
    return event.kind == sinks::RunEvent::Kind::attach;
  };
  const bool has_python = std::erase_if(run_.events, is_attach) != 0;
  sort_events(run_.events);

  Ending ending{.tally = tally_of(run_), .has_reached_nothing = !has_python && run_.events.empty()};
  try {
    if (trace_) trace_->write(as_trace(run_));
  } catch (const os::Error& error) {
    ending.failure = error.what();
  }
  const bool has_used_a_key = std::ranges::any_of(run_.events, [](const sinks::RunEvent& event) {
    return event.kind <= sinks::RunEvent::Kind::bypass;
  });
  const bool has_bypassed =
      std::ranges::count(run_.events, sinks::RunEvent::Kind::bypass, &sinks::RunEvent::kind) != 0;
  if (!has_used_a_key || config.readonly) return ending;
  // The job's processes have already warned of a directory that cannot be written.
  os::attempt([&] {
    const auto dir = settings::choose_directory(config, /*create=*/false).dir;
    if (!dir || !os::status(*dir)) return;
    const disk::Layout layout(*dir, config.file_mode());
    if (has_bypassed) ending.tally += costliest_bypass(run_, layout) + " (see hotstart why)";
    add_to_history(layout, std::move(run_));
  });
  return ending;
}

}  // namespace hotstart::report
