#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "hotstart/error.hpp"

namespace hotstart::cli {
namespace {

/// Python runs such files in the order of their names, so this one comes before the package's
/// `hotstart.pth`. Only that acts on the mark, so none is harmed once the package is removed.
constexpr std::string_view kMarkFile = "hotstart-enabled.pth";
constexpr std::string_view kMark = "import sys; sys._hotstart_enabled = True\n";

/// The directory of packages in which this program is `hotstart/_bin/hotstart`.
std::filesystem::path site_directory() {
  const auto site =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path().parent_path();
  // Python runs no such file in a directory that `pip install --target` has filled.
  if (!os::status(site / "hotstart.pth") || !site.native().ends_with("-packages")) {
    throw Error(
        "this program belongs to no Python environment. Install the Python package there, and use "
        "its command: python -m hotstart");
  }
  return site;
}

Report switch_to(bool is_enabled) {
  const std::filesystem::path site = site_directory();
  const std::string path = site / kMarkFile;
  try {
    os::unlink(path);
    if (is_enabled) {
      // If it is there again, another process is writing the same.
      if (const os::Fd file = os::create_exclusive(path, 0644)) file.write_at(0, kMark);
    }
  } catch (const os::Error& error) {
    throw Error(fmt::format("{}. Run this as the user who installs packages there", error.what()));
  }
  return {.facts = {{{"environment", "environment"}, site.native()},
                    {{"enabled", "enabled"}, is_enabled}}};
}

}  // namespace

Command enable_command() {
  return reporting_command(
      "enable", "Switch the cache on for every process of this Python environment", {},
      [] { return switch_to(true); },
      "# From now on, plain python and notebooks use the cache\n"
      "hotstart enable\n");
}

Command disable_command() {
  return reporting_command(
      "disable", "Undo hotstart enable", {}, [] { return switch_to(false); },
      "# From now on, only hotstart run uses the cache\n"
      "hotstart disable\n");
}

}  // namespace hotstart::cli
