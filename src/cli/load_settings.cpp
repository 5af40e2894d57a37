#include "cli/load_settings.hpp"

#include "cli/terminal.hpp"
#include "core/settings/directory.hpp"

namespace hotstart::cli {

void print_warnings(const settings::Config& config) {
  if (config.log > LogLevel::warning) return;
  for (const std::string& warning : config.warnings) print_message(warning);
}

settings::Config load_settings() {
  settings::Config config = settings::load_config();
  const settings::DirectoryChoice choice = settings::choose_directory(config, /*create=*/false);
  config.dir = choice.dir;
  if (!choice.warning.empty()) config.warnings.push_back(choice.warning);
  print_warnings(config);
  return config;
}

Report::Table settings_table(const settings::Config& config) {
  Report::Table table{"settings", {{"name", "SETTING"}, {"value", "VALUE"}, {"origin", "FROM"}}};
  for (const settings::Config::Row& row : config.rows) {
    const std::string& value = row.name == "dir" && config.dir ? config.dir->native() : row.value;
    table.rows.push_back({std::string(row.name), text_or_none(value), row.origin});
  }
  return table;
}

}  // namespace hotstart::cli
