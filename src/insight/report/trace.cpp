#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "insight/report/run.hpp"

namespace hotstart::report {
namespace {

std::string json_string(std::string_view text) { return nlohmann::json(printable(text)).dump(); }

/// Exactly, so that what nests here nests for the reader.
std::string in_microseconds(os::Duration time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

/// The slices of each thread that are open at the start of the latest event.
class Stacks {
 public:
  /// False if the event would stick out of one, which the format forbids. That is so when a thread
  /// ends what another began, or has two claims open.
  bool nest(const sinks::RunEvent& event) {
    std::vector<os::Duration>& ends = ends_[{event.process, event.thread}];
    while (!ends.empty() && ends.back() <= event.start) ends.pop_back();
    const os::Duration end = event.start + event.duration;
    if (!ends.empty() && ends.back() < end) return false;
    ends.push_back(end);
    return true;
  }

 private:
  std::map<std::pair<std::int32_t, std::int32_t>, std::vector<os::Duration>> ends_;
};

}  // namespace

std::string as_trace(const Run& run) {
  std::string records;
  const auto add = [&](const std::string& fields) {
    records += fmt::format("{}\n{{{}}}", records.empty() ? "" : ",", fields);
  };
  std::set<std::int32_t> processes;
  Stacks stacks;
  std::size_t next_id = 0;
  for (const sinks::RunEvent& event : run.events) {
    if (processes.insert(event.process).second) {
      add(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})",
                      event.process, json_string(run.title)));
    }
    const std::string common = fmt::format(
        R"("name":{},"cat":"{}","pid":{},"tid":{},"args":{{"key":"{}"}})",
        json_string(fmt::format("{} {}", kind_of(event), name_of(event))), kind_of(event),
        event.process, event.thread, wire::hex(wire::bytes_of(event.key)));
    const std::string start = in_microseconds(event.start);
    if (event.duration.count() == 0) {
      add(fmt::format(R"("ph":"i","s":"t","ts":{},{})", start, common));
    } else if (stacks.nest(event)) {
      add(fmt::format(R"("ph":"X","ts":{},"dur":{},{})", start, in_microseconds(event.duration),
                      common));
    } else {
      const std::string id = fmt::format(R"("id2":{{"local":"{:#x}"}})", ++next_id);
      add(fmt::format(R"("ph":"b",{},"ts":{},{})", id, start, common));
      add(fmt::format(R"("ph":"e",{},"ts":{},{})", id,
                      in_microseconds(event.start + event.duration), common));
    }
  }
  return fmt::format("{{\"traceEvents\":[{}\n],\"displayTimeUnit\":\"ms\"}}\n", records);
}

}  // namespace hotstart::report
