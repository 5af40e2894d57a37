#include "core/settings/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/os/identity.hpp"
#include "core/settings/schema.hpp"
#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"

namespace hotstart::settings {
namespace {

constexpr std::string_view kPrefix = "HOTSTART_";

Settings defaults() {
  return {.max_size = std::uint64_t{10} << 30,
          .max_entries = 200'000,
          .memory_size = std::uint64_t{256} << 20,
          .remote = "",
          .lease = std::chrono::seconds(30),
          .max_wait = std::chrono::hours(2),
          .timeout = std::chrono::seconds(2),
          .readonly = false,
          .shared = false,
          .disable = false,
          .salt = "",
          .require_hit = false,
          .trusted_keys = "",
          .log = LogLevel::warning,
          .audit = 0,
          .numba_cache_all = true,
          .adapters_off = ""};
}

std::string variable_of(std::string_view setting) {
  std::string name(kPrefix);
  for (const char c : setting) name += c == '_' ? c : static_cast<char>(c - 'a' + 'A');
  return name;
}

void warn_of_unknown_variables(std::vector<std::string>& warnings) {
  for (const std::string& name : os::environment_names(kPrefix)) {
    const std::string guess = variable_of(nearest_setting(name.substr(kPrefix.size())));
    if (guess != name && name != "HOTSTART_CONFIG") {
      warnings.push_back(fmt::format("{} is not a setting; the nearest is {}", name, guess));
    }
  }
}

/// Takes one setting from the strongest source that has it, and names that source.
std::string resolve(const Definition& setting, const Settings& arguments,
                    const std::optional<SettingsFile>& file, Settings& merged) {
  if (setting.copy(arguments, merged)) {
    if (!setting.valid(merged))
      setting.refuse(setting.name == "remote" ? *merged.remote : setting.show(merged), {});
    return "argument";
  }
  std::string variable = variable_of(setting.name);
  if (const auto text = os::environment(variable.c_str()); text && !trim(*text).empty()) {
    if (!setting.parse(*text, merged)) setting.refuse(*text, variable);
    return variable;
  }
  if (file && setting.copy(file->settings, merged)) return file->path;
  return "default";
}

}  // namespace

Config load_config(const Settings& arguments) {
  Config config;
  warn_of_unknown_variables(config.warnings);
  const auto file = read_settings_file(config.warnings);

  Settings merged = defaults();
  for (const Definition& setting : definitions()) {
    std::string origin = resolve(setting, arguments, file, merged);
    if (setting.name == "dir" && merged.dir) merged.dir = resolve_path(*merged.dir);
    config.rows.push_back({setting.name, setting.show(merged), std::move(origin)});
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): all but the paths have defaults.
  config.dir = merged.dir;
  config.max_size = *merged.max_size;
  config.max_entries = *merged.max_entries;
  config.memory_size = *merged.memory_size;
  config.remotes = parse_urls(*merged.remote);
  config.lease = *merged.lease;
  config.max_wait = *merged.max_wait;
  config.timeout = *merged.timeout;
  config.readonly = *merged.readonly;
  config.shared = *merged.shared;
  config.disable = *merged.disable;
  config.salt = *merged.salt;
  config.require_hit = *merged.require_hit;
  if (merged.signing_key) config.signing_key = resolve_path(*merged.signing_key);
  config.trusted_keys = *parse_public_keys(*merged.trusted_keys);
  config.log = *merged.log;
  config.audit = *merged.audit;
  // NOLINTEND(bugprone-unchecked-optional-access)
  if (std::ranges::count(arguments.tiers, nullptr) > 0) {
    throw UsageError("bad value for the setting tiers: one of them is null");
  }
  config.tiers = arguments.tiers;
  return config;
}

}  // namespace hotstart::settings
