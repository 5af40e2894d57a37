// The fault campaign: torture SEED OPERATIONS KILLS STRIDE. See docs/contributing/testing.md.

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "base/os/identity.hpp"
#include "base/os/scratch.hpp"
#include "campaign.hpp"
#include "core/settings/units.hpp"
#include "seam.hpp"

namespace hotstart::torture {
namespace {

/// With none of the developer's settings, and so none of their remotes.
void run_at(const Site& site, const std::function<void(const Site&)>& part) {
  const std::string programs = os::environment("PATH").value_or("");
  fs::create_directory(site.scratch());
  os::create_exclusive(site.root / "config.toml", 0600);
  ::clearenv();
  ::setenv("PATH", programs.c_str(), 1);
  ::setenv("TMPDIR", site.scratch().c_str(), 1);
  ::setenv("HOTSTART_CONFIG", (site.root / "config.toml").c_str(), 1);
  ::setenv("HOTSTART_LOG", "error", 1);
  Seam seam(site);
  part(site);
}

void run_campaign(const std::vector<std::string>& words) {
  require(words.size() == 4, "usage: torture SEED OPERATIONS KILLS STRIDE");
  std::vector<std::uint64_t> numbers;
  for (const std::string& word : words) {
    const auto number = settings::parse_count(word);
    require(number.has_value(), fmt::format("'{}' is not a number", word));
    numbers.push_back(*number);
  }
  require(numbers[3] > 0, "STRIDE cannot be 0");
  const std::uint64_t seed = numbers[0];
  fmt::print("seed {}\n", seed);
  // Thousands of small directories are made much faster in memory.
  const os::ScratchDirectory in_memory({"/dev/shm", os::temporary_directory()});
  const os::ScratchDirectory on_disk;
  run_at({in_memory.path()}, [&](const Site& site) { fail_each_call(site, seed, numbers[3]); });
  run_at({on_disk.path()},
         [&](const Site& site) { run_storm(site, seed, numbers[1], numbers[2]); });
}

}  // namespace
}  // namespace hotstart::torture

int main(int argc, char** argv) {
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  try {
    hotstart::torture::run_campaign({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "the campaign has failed: {}\n", error.what());
    return 1;
  }
}
