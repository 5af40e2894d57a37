#include "insight/report/summary.hpp"

#include <algorithm>

#include "base/os/identity.hpp"
#include "core/key/title.hpp"
#include "insight/report/history.hpp"
#include "insight/sinks/counters.hpp"

namespace hotstart::report {
namespace {

constexpr std::size_t kCompilesShown = 12;

void add_entry(Summary& summary, const Digest& key, const disk::Description& entry) {
  const os::Duration time = entry.head.header.compile_time();
  // Labels and lists of variants are no compiles.
  if (time.count() <= 0 || entry.key.name.starts_with("hotstart.")) return;
  const std::string adapter = sinks::plain_name(sinks::adapter_of_entry(*entry.bytes));
  auto& compiles = summary.compiles;
  const auto place =
      std::ranges::upper_bound(compiles, time, std::greater(), &Summary::Compile::time);
  compiles.insert(place, {key, key::title_of(entry.key, entry.head.subject), adapter, time,
                          static_cast<std::uint64_t>(entry.usage.bytes), entry.last_used});
  if (compiles.size() > kCompilesShown) compiles.pop_back();
}

}  // namespace

Summary summarize(const disk::Layout& layout, const disk::Budget& budget,
                  const disk::Watcher& watcher) {
  Summary summary{.dir = layout.dir(),
                  .host = os::host_name(),
                  .now = os::wall_now(),
                  .budget = budget,
                  .counts = sinks::Counters::read(layout),
                  .space = sinks::usage_by_adapter(layout, watcher),
                  .compiles = {},
                  .bypasses = why::read_bypasses(layout),
                  .runs = read_runs(layout)};
  const std::vector<Digest> keys = disk::list_keys(layout);
  for (std::size_t done = 0; const Digest& key : keys) {
    if (const auto entry = disk::describe(layout, key)) add_entry(summary, key, *entry);
    watcher(++done, keys.size());
  }
  return summary;
}

}  // namespace hotstart::report
