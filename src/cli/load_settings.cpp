#include "cli/load_settings.hpp"

#include "cli/terminal.hpp"
#include "settings/directory.hpp"

namespace hotstart::cli {

settings::Config load_settings() {
  settings::Config config = settings::load_config();
  const settings::DirectoryChoice choice = settings::choose_directory(config, /*create=*/false);
  config.dir = choice.dir;
  if (!choice.warning.empty()) config.warnings.push_back(choice.warning);
  if (config.log <= LogLevel::warning) {
    for (const std::string& warning : config.warnings) print_message(warning);
  }
  return config;
}

}  // namespace hotstart::cli
