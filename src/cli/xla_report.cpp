#include "cli/xla_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "hotstart/error.hpp"
#include "insight/doctor/python_rows.hpp"

namespace hotstart::cli {

Report xla_report(const std::string& python) {
  const auto [rows, failure] = doctor::python_rows(python, "hotstart.runtime._dry_run");
  if (rows.empty()) {
    throw std::runtime_error(
        fmt::format("{} cannot run hotstart.runtime: {}. Name your program's Python with --python",
                    python, failure));
  }

  Report report{
      .tables = {
          {"changed", {{"name", "VARIABLE"}, {"was", "IS"}, {"value", "WOULD BE"}}},
          {"libraries",
           {{"name", "LIBRARY"}, {"source", "SOURCE"}, {"origin", "FROM"}, {"path", "PATH"}}},
          {"plugins", {{"name", "PLUGIN"}, {"entry_point", "ENTRY POINT"}}},
          {"warnings", {{"text", "WARNING"}}}}};
  for (const doctor::PythonRows::Row& row : rows) {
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
