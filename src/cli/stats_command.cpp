#include <memory>
#include <utility>

#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/prometheus.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "insight/sinks/counters.hpp"
#include "insight/why/bypasses.hpp"

namespace hotstart::cli {
namespace {

using sinks::Counter;

struct StatsOptions {
  bool json = false;
  bool prometheus = false;
  bool scan = false;
};

/// A column of the tables by adapter and by tier.
struct StatsColumn {
  Report::Name name;
  Counter counter;

  [[nodiscard]] Report::Datum of(const sinks::Totals& totals) const {
    using enum Counter;
    if (counter == first_miss) return totals.misses();
    if (counter == bytes_read || counter == bytes_written) return Report::Size{totals[counter]};
    if (name.json.starts_with("seconds")) return Report::Seconds(totals.seconds(counter));
    return totals[counter];
  }
};

std::string name_in_table(const std::string& adapter) { return adapter; }
std::string name_in_table(entry::TierKind tier) { return std::string(sinks::name_of(tier)); }

/// `own` are the columns that make sense for only one of the two tables.
template <class Group>
Report::Table totals_table(std::string_view json, Report::Name first,
                           const std::map<Group, sinks::Totals>& groups,
                           const std::vector<StatsColumn>& own) {
  std::vector<StatsColumn> columns{{{"hits", "HITS"}, Counter::hits},
                                   {{"misses", "MISSES"}, Counter::first_miss},
                                   {{"waits", "WAITS"}, Counter::waits},
                                   {{"evictions", "EVICTED"}, Counter::evictions},
                                   {{"bytes_read", "READ"}, Counter::bytes_read},
                                   {{"bytes_written", "WRITTEN"}, Counter::bytes_written},
                                   {{"seconds_waiting", "WAITING"}, Counter::microseconds_waiting},
                                   {{"seconds_saved", "SAVED"}, Counter::microseconds_saved}};
  columns.insert(columns.end(), own.begin(), own.end());

  Report::Table table{json, {first}};
  for (const StatsColumn& column : columns) table.columns.push_back(column.name);
  for (const auto& [group, totals] : groups) {
    std::vector<Report::Datum> row{name_in_table(group)};
    for (const StatsColumn& column : columns) row.push_back(column.of(totals));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Report::Table reasons_table(const sinks::Counts& counts) {
  Report::Table table{
      "misses_by_reason",
      {{"reason", "MISSED AS"}, {"adapter", "ADAPTER"}, {"tier", "TIER"}, {"misses", "MISSES"}}};
  for (std::size_t number = 0; number < events::kMissNames.size(); ++number) {
    const auto miss = static_cast<events::Miss>(number);
    for (const auto& [account, totals] : counts.accounts) {
      if (const std::uint64_t misses = totals[sinks::counter_of(miss)]; misses != 0) {
        table.rows.push_back({std::string(name_of(miss)), account.adapter,
                              std::string(sinks::name_of(account.tier)), misses});
      }
    }
  }
  return table;
}

Report::Table bypasses_table(const disk::Layout& layout) {
  Report::Table table{"bypasses",
                      {{"name", "LATELY BYPASSED"},
                       {"compiles", "COMPILES"},
                       {"seconds", "TIME"},
                       {"reason", "REASON"}}};
  for (const why::Bypasses& kind : why::read_bypasses(layout)) {
    if (table.rows.size() == why::kBypassesShown) break;
    table.rows.push_back({kind.title, kind.compiles, Report::Seconds(kind.time), kind.reason});
  }
  return table;
}

Report::Table space_table(const std::map<std::string, disk::Usage>& space) {
  Report::Table table{"space", {{"adapter", "HELD BY"}, {"entries", "ENTRIES"}, {"bytes", "SIZE"}}};
  for (const auto& [adapter, usage] : space) {
    table.rows.push_back({adapter, count_datum(usage), size_datum(usage)});
  }
  return table;
}

Report statistics(const CacheDirectory& cache, const sinks::Counts& counts,
                  const disk::Usage& usage) {
  const sinks::Totals total = counts.total();
  const Stats stats = total.stats();
  Report::Datum hit_rate;
  if (const std::uint64_t lookups = stats.hits + stats.misses; lookups != 0) {
    hit_rate = Report::Share{static_cast<double>(stats.hits) / static_cast<double>(lookups)};
  }
  return {
      .facts = {{{"dir", "Directory"}, cache.layout.dir()},
                {{"entries", "Entries"}, count_datum(usage)},
                {{"max_entries", "  at most"}, cache.budget.entries},
                {{"bytes", "Size"}, size_datum(usage)},
                {{"max_size", "  at most"}, Report::Size{cache.budget.bytes}},
                {{"hits", "Hits"}, stats.hits},
                {{"misses", "Misses"}, stats.misses},
                {{"damaged", "  damaged"}, stats.damaged},
                {{"stale", "  stale"}, stats.stale},
                {{"bypassed", "  bypassed"}, total[sinks::counter_of(events::Miss::bypassed)]},
                {{"hit_rate", "Hit rate"}, hit_rate},
                {{"compiles", "Compiles"}, stats.compiles},
                {{"waits", "Waits"}, stats.waits},
                {{"rejections", "Rejections"}, stats.rejections},
                {{"audits", "Audits"}, stats.audits},
                {{"mismatches", "  mismatches"}, stats.mismatches},
                {{"evictions", "Evictions"}, stats.evictions},
                {{"errors", "Errors"}, stats.errors},
                {{"seconds_compiling", "Time compiling"}, Report::Seconds(stats.seconds_compiling)},
                {{"seconds_bypassing", "Time in bypasses"},
                 Report::Seconds(total.seconds(Counter::microseconds_bypassing))},
                {{"seconds_waiting", "Time waiting"}, Report::Seconds(stats.seconds_waiting)},
                {{"seconds_saved", "Time saved"}, Report::Seconds(stats.seconds_saved)}},
      .tables = {
          totals_table("adapters", {"adapter", "ADAPTER"}, counts.by_adapter(),
                       {{{"compiles", "COMPILES"}, Counter::compiles},
                        {{"seconds_compiling", "COMPILING"}, Counter::microseconds_compiling}}),
          totals_table("tiers", {"tier", "TIER"}, counts.by_tier(),
                       {{{"errors", "ERRORS"}, Counter::errors}}),
          reasons_table(counts), bypasses_table(cache.layout)}};
}

int print_statistics(const StatsOptions& options) {
  if (options.json && options.prometheus) {
    throw UsageError("--json and --prometheus cannot go together. Choose one");
  }
  const CacheDirectory cache = CacheDirectory::for_reading();
  const sinks::Counts counts = sinks::Counters::read(cache.layout);
  const disk::Usage usage = disk::Ledger::read_total(cache.layout);
  std::map<std::string, disk::Usage> space;
  if (options.scan) space = sinks::usage_by_adapter(cache.layout, ProgressBar("Reading").watcher());
  if (options.prometheus) {
    print_output(as_prometheus(counts, usage, cache.budget, space));
    return kSuccess;
  }
  Report report = statistics(cache, counts, usage);
  if (options.scan) report.tables.push_back(space_table(space));
  print_output(options.json ? as_json(report) : as_text(report, os::wall_now()));
  return kSuccess;
}

}  // namespace

Command stats_command() {
  const auto options = std::make_shared<StatsOptions>();
  return {
      .name = "stats",
      .summary = "Show hits, misses, time saved and size, by adapter and by tier",
      .parameters = {{"--scan", "Also read every entry, for each adapter's share of the space",
                      &options->scan},
                     json_flag(options->json),
                     {"--prometheus", "Print Prometheus's text format", &options->prometheus}},
      .run = [options] { return print_statistics(*options); },
      .examples =
          "# Which adapter takes the space\nhotstart stats --scan\n"
          "# For node_exporter's textfile collector\nhotstart stats --prometheus >hotstart.prom\n"};
}

}  // namespace hotstart::cli
