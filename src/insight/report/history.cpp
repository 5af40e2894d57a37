#include "insight/report/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/encoding/checksum.hpp"
#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"

namespace hotstart::report {
namespace {

constexpr std::string_view kRunMagic = "hotstart run 1\n";
constexpr std::size_t kLargestRunFile = 1 << 20;
constexpr std::size_t kLongestTitle = 200;

/// The latest first.
std::vector<std::string> run_files(const disk::Layout& layout) {
  std::vector<std::string> paths;
  for (const std::string_view name : os::list_directory(report::runs_path(layout))) {
    if (name.size() == 33 && name[16] == '-' && wire::is_hex(name.substr(0, 16)) &&
        wire::is_hex(name.substr(17))) {
      paths.push_back(report::runs_path(layout) + std::string(name));
    }
  }
  std::ranges::sort(paths, std::greater());
  return paths;
}

std::string encode_run(const Run& run) {
  std::string body;
  const auto put = [&](auto... numbers) {
    (wire::put_number(body, static_cast<std::uint64_t>(numbers)), ...);
  };
  wire::put_string(body, first_bytes(run.title, kLongestTitle));
  wire::put_string(body, run.host);
  put(run.start.count(), run.duration.count(), run.status, run.counts.hits, run.counts.compiles,
      run.counts.saved.count(), run.omitted);
  for (const sinks::RunEvent& event : run.events) {
    put(event.kind, event.start.count(), event.duration.count(), event.process, event.thread);
    wire::put_string(body, wire::bytes_of(event.key).substr(0, kKeyBytesKept));
    wire::put_string(body, name_of(event));
  }
  return fmt::format("{}{}{}", kRunMagic, wire::bytes_of(checksum(body)), body);
}

/// Throws wire::Malformed.
Run decode_run(std::string_view bytes) {
  wire::Reader reader(bytes);
  if (reader.bytes(kRunMagic.size()) != kRunMagic) throw wire::Malformed("it is no run");
  const auto stored = reader.plain<Checksum>();
  if (stored != checksum(reader.rest())) throw wire::Malformed("its checksum is wrong");
  const auto time = [&] { return os::Duration(static_cast<std::int64_t>(reader.number())); };
  const auto integer = [&] { return static_cast<std::int32_t>(reader.number()); };
  Run run{.title = std::string(reader.string()),
          .host = std::string(reader.string()),
          .start = time(),
          .duration = time(),
          .status = integer(),
          .counts = {reader.number(), reader.number(), time()},
          .events = {},
          .omitted = reader.number()};
  while (!reader.done()) {
    const std::uint64_t kind = reader.number();
    sinks::RunEvent event{time(), time(), {}, integer(), integer()};
    std::ranges::copy(reader.string().substr(0, event.key.size()), event.key.begin());
    reader.string().copy(event.name.data(), event.name.size());
    event.kind = static_cast<sinks::RunEvent::Kind>(kind);
    if (kind != 0 && kind < kEventNames.size()) run.events.push_back(event);
  }
  return run;
}

}  // namespace

void add_to_history(const disk::Layout& layout, Run run) {
  keep_longest(run, kEventsKept);
  const std::string path =
      fmt::format("{}{:016x}-{}", report::runs_path(layout), run.start.count(), os::random_name());
  os::TemporaryFile file = layout.new_temporary(layout.file_mode());
  file.fd().write_at(0, encode_run(run));
  layout.creating(path, [&] { file.publish(path); });
  // It stays even if it started before all the others, as a long run does.
  std::vector<std::string> others = run_files(layout);
  std::erase(others, path);
  for (std::size_t i = kRunsKept - 1; i < others.size(); ++i) os::unlink(others[i]);
}

std::vector<Run> read_runs(const disk::Layout& layout) {
  std::vector<Run> runs;
  for (const std::string& path : run_files(layout)) {
    if (runs.size() == kRunsKept) break;
    os::attempt([&] { runs.push_back(decode_run(os::read_file(path, kLargestRunFile).value())); });
  }
  return runs;
}

void clear_history(const disk::Layout& layout) {
  for (const std::string& path : run_files(layout)) os::unlink(path);
}

}  // namespace hotstart::report
