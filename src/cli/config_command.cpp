#include <memory>
#include <string>

#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/xla_report.hpp"
#include "hotstart/error.hpp"

namespace hotstart::cli {
namespace {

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
