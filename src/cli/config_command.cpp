#include "cli/commands.hpp"
#include "cli/load_settings.hpp"
#include "cli/report.hpp"

namespace hotstart::cli {
namespace {

Report list_settings() {
  const settings::Config config = load_settings();
  Report::Table table{"settings", {{"name", "SETTING"}, {"value", "VALUE"}, {"origin", "FROM"}}};
  for (const settings::Config::Row& row : config.rows) {
    const std::string& value = row.name == "dir" && config.dir ? config.dir->native() : row.value;
    table.rows.push_back(
        {std::string(row.name), value.empty() ? Report::Datum() : value, row.origin});
  }
  return {.tables = {table}};
}

}  // namespace

Command config_command() {
  return reporting_command("config", "Show each setting and where it came from", {}, list_settings);
}

}  // namespace hotstart::cli
