#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/encoding/readable.hpp"
#include "insight/report/html.hpp"
#include "insight/report/run.hpp"
#include "insight/report/summary.hpp"

namespace hotstart::report {
namespace {

using sinks::Counter;

constexpr std::string_view kStyle =
#include "page_css.inc"
    ;

constexpr auto kMissMeanings = std::to_array<std::string_view>({
    "No tier had the key",
    "Dropped to meet a budget",
    "Removed by a command",
    "Compiled, but not kept",
    "Failed to verify",
    "An input had changed",
    "Refused by its loader",
    "No trusted signature",
    "The system refused a read",
    "A remote failed",
    "No key describes the compile",
});
static_assert(kMissMeanings.size() == events::kMissNames.size());

std::string time_text(double seconds) {
  return readable_duration(std::chrono::duration<double>(seconds));
}

std::string card(std::string_view id, std::string_view title, std::string_view content) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
}

/// A table whose rows are sorted by an amount, which each shows as a bar.
class Ranking {
 public:
  /// `before` and `after` are the cells on either side of the bar.
  void add(double amount, std::string before, std::string after) {
    rows_.push_back({amount, std::move(before), std::move(after)});
  }

  std::string html(std::string_view colour, std::string_view head, std::string_view if_empty) && {
    if (rows_.empty()) return fmt::format("<p class=\"quiet\">{}</p>", if_empty);
    std::ranges::sort(rows_, std::greater(), &Row::amount);
    std::string lines;
    for (const Row& row : rows_) {
      lines +=
          fmt::format(R"(<tr>{}<td class="bar"><i class="{}" style="width:{}"></i></td>{}</tr>)"
                      "\n",
                      row.before, colour, percent(row.amount, rows_.front().amount), row.after);
    }
    return fmt::format(
        "<div class=\"scroll\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>",
        head, lines);
  }

 private:
  struct Row {
    double amount;
    std::string before;
    std::string after;
  };

  std::vector<Row> rows_;
};

/// Cells of that tag for text of our own, which is aligned as numbers are.
std::string figures(std::string_view tag, std::initializer_list<std::string> texts) {
  std::string cells;
  for (const std::string& text : texts) {
    cells += fmt::format(R"(<{0} class="figure">{1}</{0}>)", tag, text);
  }
  return cells;
}

std::string headline(const Summary& summary) {
  const sinks::Totals total = summary.counts.total();
  const std::uint64_t hits = total[Counter::hits];
  const std::uint64_t lookups = hits + total.misses();
  disk::Usage usage;
  for (const auto& [adapter, share] : summary.space) usage += share;
  const auto tile = [](std::string_view id, std::string_view title, const std::string& figure,
                       const std::string& detail) {
    return card(id, title, fmt::format(R"(<b>{}</b><p class="quiet">{}</p>)", figure, detail));
  };
  return "<div class=\"tiles\">" +
         tile("saved", "Time saved", time_text(total.seconds(Counter::microseconds_saved)),
              "by " + counted(hits, "hit")) +
         tile("rate", "Hit rate",
              lookups == 0 ? "&ndash;"
                           : fmt::format("{:.1f}%", 100.0 * static_cast<double>(hits) /
                                                        static_cast<double>(lookups)),
              "of " + counted(lookups, "lookup")) +
         tile("spent", "Time compiling", time_text(total.seconds(Counter::microseconds_compiling)),
              fmt::format("in {}; {} of waiting", counted(total[Counter::compiles], "compile"),
                          time_text(total.seconds(Counter::microseconds_waiting)))) +
         tile(
             "size", "Size", readable_size(usage.bytes),
             fmt::format("of at most {}; {} {}", readable_size(summary.budget.bytes),
                         readable_count(usage.entries), usage.entries == 1 ? "entry" : "entries")) +
         "</div>\n";
}

std::string runs_card(const Summary& summary) {
  std::string content = R"(<p class="quiet">Start a job with <code>hotstart run</code> to see )"
                        "its compiles, waits and fetches here.</p>";
  if (!summary.runs.empty()) {
    content = R"(<p class="legend">The bar is for a run's busiest process. Its rows also mark a )"
              R"(<span><i class="hit"></i>hit on this machine</span> and a )"
              R"(<span><i class="put"></i>put</span></p>)";
  }
  for (const Run& run : summary.runs) content += timeline_of(run, &run == summary.runs.data());
  return card("runs", "The last runs", content);
}

std::string compiles_card(const Summary& summary) {
  Ranking ranking;
  for (const Summary::Compile& compile : summary.compiles) {
    ranking.add(static_cast<double>(compile.time.count()),
                fmt::format(R"(<td class="name" title="{0}">{0}</td><td>{1}</td>)",
                            html_text(compile.name), compile.adapter),
                figures("td", {readable_duration(compile.time), readable_size(compile.bytes),
                               utc_minute(compile.last_used),
                               "<code>" + short_key(compile.key) + "</code>"}));
  }
  return card("compiles", "The costliest compiles",
              std::move(ranking).html("compile",
                                      "<th>Name</th><th>Adapter</th><td></td>" +
                                          figures("th", {"Compile", "Size", "Last used", "Key"}),
                                      "The cache holds no compile."));
}

std::string bypasses_card(const Summary& summary) {
  if (summary.bypasses.empty()) return "";
  Ranking ranking;
  for (const why::Bypasses& kind : summary.bypasses | std::views::take(why::kBypassesShown)) {
    ranking.add(static_cast<double>(kind.time.count()),
                fmt::format(R"(<td class="name" title="{0}">{0}</td><td class="reason">{1}</td>)",
                            html_text(kind.title), html_text(fmt::format("{:.300}", kind.reason))),
                figures("td", {readable_duration(kind.time), readable_count(kind.compiles)}));
  }
  return card(
      "bypasses", "The latest compiles that bypassed the cache",
      std::move(ranking).html(
          "bypass", "<th>Name</th><th>Reason</th><td></td>" + figures("th", {"Time", "Compiles"}),
          ""));
}

std::string savings_card(const Summary& summary) {
  Ranking ranking;
  for (const auto& [adapter, totals] : summary.counts.by_adapter()) {
    const double saved = totals.seconds(Counter::microseconds_saved);
    ranking.add(
        saved, fmt::format("<td>{}</td>", adapter),
        figures("td", {time_text(saved), time_text(totals.seconds(Counter::microseconds_compiling)),
                       readable_count(totals[Counter::hits]), readable_count(totals.misses())}));
  }
  return card(
      "savings", "Time saved by adapter",
      std::move(ranking).html(
          "hit", "<th>Adapter</th><td></td>" + figures("th", {"Saved", "Spent", "Hits", "Misses"}),
          "Nothing has been looked up yet."));
}

std::string misses_card(const Summary& summary) {
  const sinks::Totals total = summary.counts.total();
  Ranking ranking;
  for (std::size_t reason = 0; reason < kMissMeanings.size(); ++reason) {
    const std::uint64_t misses = total[sinks::counter_of(static_cast<events::Miss>(reason))];
    if (misses == 0) continue;
    ranking.add(static_cast<double>(misses),
                fmt::format(R"(<td>{} <span class="quiet">{}</span></td>)",
                            events::kMissNames.at(reason), kMissMeanings.at(reason)),
                figures("td", {readable_count(misses)}));
  }
  return card(
      "misses", "Misses by reason",
      std::move(ranking).html("wait", "<th>Reason</th><td></td>" + figures("th", {"Misses"}),
                              "Nothing has missed.") +
          R"(<p class="quiet"><code>hotstart why</code> explains the latest.</p>)");
}

std::string space_card(const Summary& summary) {
  Ranking ranking;
  for (const auto& [adapter, usage] : summary.space) {
    ranking.add(static_cast<double>(usage.bytes), fmt::format("<td>{}</td>", adapter),
                figures("td", {readable_size(usage.bytes), readable_count(usage.entries)}));
  }
  return card("space", "Space by adapter",
              std::move(ranking).html(
                  "fetch", "<th>Adapter</th><td></td>" + figures("th", {"Size", "Entries"}),
                  "The cache is empty."));
}

}  // namespace

std::string as_page(const Summary& summary) {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="hotstart )" HOTSTART_VERSION R"(">
<title>Hotstart on {0}</title>
<style>
{1}</style>
</head>
<body>
<header><h1>Hotstart</h1><p class="quiet"><code>{2}</code> on {0}, {3}</p></header>
<main>
{4}{5}{6}{7}<div class="pair">{8}{9}</div>
</main>
</body>
</html>
)",
      html_text(summary.host), kStyle, html_text(summary.dir), utc_minute(summary.now),
      headline(summary), runs_card(summary), compiles_card(summary) + bypasses_card(summary),
      savings_card(summary), misses_card(summary), space_card(summary));
}

}  // namespace hotstart::report
