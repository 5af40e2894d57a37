#include "cli/xla_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "hotstart/error.hpp"
#include "os/process.hpp"

namespace hotstart::cli {
namespace {

/// A kind and three cells, as python/hotstart/runtime/_dry_run.py writes them.
using DryRunRow = std::array<std::string, 4>;

std::vector<DryRunRow> dry_run_rows(std::string_view output) {
  std::vector<DryRunRow> rows;
  std::size_t fields = 0;
  for (std::size_t start = output.find('\0'); start != std::string_view::npos;) {
    const std::size_t end = output.find('\0', start + 1);
    if (end == std::string_view::npos) break;
    const std::size_t column = fields++ % DryRunRow().size();
    if (column == 0) rows.emplace_back();
    rows.back().at(column) = output.substr(start + 1, end - start - 1);
    start = end;
  }
  return rows;
}

Report::Datum text_or_none(const std::string& text) {
  return text.empty() ? Report::Datum() : text;
}

std::string_view last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

Report xla_report(const std::string& python) {
  // -B writes no bytecode, and -P imports nothing from the working directory.
  const os::Outcome outcome =
      os::run({.words = {python, "-B", "-P", "-m", "hotstart.runtime._dry_run"}});
  const std::vector<DryRunRow> rows = dry_run_rows(outcome.out);
  if (outcome.status != 0 || rows.empty()) {
    throw std::runtime_error(
        fmt::format("{} cannot run hotstart.runtime: {}. Name your program's Python with --python",
                    python, outcome.err.empty() ? "it gave no report" : last_line_of(outcome.err)));
  }

  Report report{
      .tables = {{"changed", {{"name", "VARIABLE"}, {"was", "IS"}, {"value", "WOULD BE"}}},
                 {"libraries", {{"name", "LIBRARY"}, {"from", "FROM"}, {"path", "PATH"}}},
                 {"plugins", {{"name", "PLUGIN"}, {"entry_point", "ENTRY POINT"}}},
                 {"warnings", {{"text", "WARNING"}}}}};
  for (const DryRunRow& row : rows) {
    if (row[0] == "error") throw UsageError(row[1]);
    if (row[0] == "facts") {
      report.facts = {{{"python", "Python"}, row[1]},
                      {{"device", "Device"}, text_or_none(row[2])},
                      {{"tpu", "TPU"}, text_or_none(row[3])}};
    }
    const auto table = std::ranges::find(report.tables, row[0], &Report::Table::json);
    if (table == report.tables.end()) continue;
    auto& cells = table->rows.emplace_back();
    for (std::size_t i = 1; i <= table->columns.size(); ++i)
      cells.push_back(text_or_none(row.at(i)));
  }
  return report;
}

}  // namespace hotstart::cli
