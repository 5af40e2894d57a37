#include "cli/prometheus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace hotstart::cli {
namespace {

/// Which labels tell a metric's series apart.
enum class Split : std::uint8_t { adapter, tier, both };

struct Metric {
  std::string_view name;
  sinks::Counter counter;
  Split split;
  std::string_view help;
};

constexpr auto kMetrics = [] {
  using enum sinks::Counter;
  return std::to_array<Metric>({
      {"hits", hits, Split::both, "Lookups that gave an entry."},
      {"waits", waits, Split::both, "Lookups that waited for another's compile."},
      {"wait_seconds", microseconds_waiting, Split::both, "The time of those waits."},
      {"saved_seconds", microseconds_saved, Split::both, "Compile time that hits saved."},
      {"read_bytes", bytes_read, Split::both, "The size of the entries that hits read."},
      {"written_bytes", bytes_written, Split::both, "The size of the entries that were stored."},
      {"evictions", evictions, Split::both, "Entries dropped to meet the budgets."},
      {"compiles", compiles, Split::adapter, "Compiles that ended in a publish."},
      {"compile_seconds", microseconds_compiling, Split::adapter, "The time of those compiles."},
      {"bypass_seconds", microseconds_bypassing, Split::adapter,
       "The time of compiles that bypassed the cache."},
      {"rejections", rejected, Split::adapter, "Entries that their loader refused."},
      {"audits", audits, Split::adapter, "Hits that were compiled as well, and compared."},
      {"mismatches", mismatches, Split::adapter, "Audits that found a difference."},
      {"errors", errors, Split::tier, "Reads, writes and leases that failed."},
  });
}();

std::string labels_of(sinks::Account account) {
  return fmt::format(R"(adapter="{}",tier="{}")", account.adapter, sinks::name_of(account.tier));
}

class Exposition {
 public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("hotstart_{}{}", name, type == "counter" ? "_total" : "");
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  void sample(const std::string& labels, auto value) {
    text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", value);
  }

  void gauge(std::string_view name, std::string_view help, auto value) {
    begin(name, "gauge", help);
    sample({}, std::max<decltype(value)>(value, 0));
  }

  // A series that is in use shows its zeros too, so that its first count is seen as a rise.
  void counter(const Metric& metric, const sinks::Counts& counts) {
    begin(metric.name, "counter", metric.help);
    const auto add = [&](const std::string& labels, const sinks::Totals& totals) {
      if (!metric.name.ends_with("seconds")) return sample(labels, totals[metric.counter]);
      sample(labels, totals.seconds(metric.counter));
    };
    if (metric.split == Split::adapter) {
      for (const auto& [adapter, totals] : counts.by_adapter()) {
        add(fmt::format(R"(adapter="{}")", adapter), totals);
      }
    } else if (metric.split == Split::tier) {
      for (const auto& [tier, totals] : counts.by_tier()) {
        add(fmt::format(R"(tier="{}")", sinks::name_of(tier)), totals);
      }
    } else {
      for (const auto& [account, totals] : counts.accounts) {
        if (account.tier != entry::TierKind::none) add(labels_of(account), totals);
      }
    }
  }

  [[nodiscard]] const std::string& text() const noexcept { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace

std::string as_prometheus(const sinks::Counts& counts, const disk::Usage& usage,
                          const disk::Budget& budget,
                          const std::map<std::string, disk::Usage>& space) {
  Exposition out;
  out.gauge("entries", "Entries in the directory.", usage.entries);
  out.gauge("max_entries", "The max_entries setting.", budget.entries);
  out.gauge("size_bytes", "The size of what the directory holds.", usage.bytes);
  out.gauge("max_size_bytes", "The max_size setting.", budget.bytes);
  for (const Metric& metric : kMetrics) out.counter(metric, counts);

  out.begin("misses", "counter", "Lookups that gave no entry.");
  for (const auto& [account, totals] : counts.accounts) {
    for (std::size_t number = 0; number < events::kMissNames.size(); ++number) {
      const auto miss = static_cast<events::Miss>(number);
      if (const std::uint64_t misses = totals[sinks::counter_of(miss)]; misses != 0) {
        out.sample(fmt::format(R"({},reason="{}")", labels_of(account), name_of(miss)), misses);
      }
    }
  }

  const auto share = [&](std::string_view name, std::string_view help, auto part) {
    if (!space.empty()) out.begin(name, "gauge", help);
    for (const auto& [adapter, held] : space) {
      out.sample(fmt::format(R"(adapter="{}")", adapter), held.*part);
    }
  };
  share("adapter_entries", "Each adapter's entries.", &disk::Usage::entries);
  share("adapter_size_bytes", "The size of each adapter's entries.", &disk::Usage::bytes);
  return out.text();
}

}  // namespace hotstart::cli
