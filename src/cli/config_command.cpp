#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>

#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "hotstart/error.hpp"
#include "insight/doctor/python_rows.hpp"

namespace hotstart::cli {
namespace {

/// What `hotstart.runtime.configure_xla` would do in the environment of that interpreter.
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

struct ConfigOptions {
  bool xla = false;
  std::string python;
};

Report show_config(const ConfigOptions& options) {
  if (options.xla) return xla_report(options.python.empty() ? "python3" : options.python);
  if (!options.python.empty()) throw UsageError("--python needs --xla. See hotstart config --help");
  return {.tables = {settings_table(load_settings())}};
}

}  // namespace

Command config_command() {
  auto options = std::make_shared<ConfigOptions>();
  return reporting_command(
      "config", "Show each setting and where it came from",
      {{"--xla", "Show instead what configure_xla() would set", &options->xla},
       {"--python", "The interpreter that --xla asks, if not python3", &options->python,
        "PROGRAM"}},
      [options] { return show_config(*options); },
      "# See which variable or file decides each setting\n"
      "hotstart config\n"
      "# See how a virtual environment's XLA runtime would be set up\n"
      "hotstart config --xla --python .venv/bin/python\n");
}

}  // namespace hotstart::cli
