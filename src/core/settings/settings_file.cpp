#include "core/settings/settings_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "core/settings/nesting.hpp"
#include "core/settings/schema.hpp"
#include "core/settings/toml.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"

namespace hotstart::settings {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileSize = 1 << 20;

/// A TOML value as it would be written in a variable.
std::optional<std::string> as_text(const toml::node& node) {
  if (const auto* const text = node.as_string()) return text->get();
  if (const auto* const flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* const number = node.as_integer()) return std::to_string(number->get());
  if (const auto* const number = node.as_floating_point()) return fmt::format("{}", number->get());
  return std::nullopt;
}

std::optional<std::string> as_words(const toml::array& items) {
  std::string words;
  for (const toml::node& item : items) {
    if (!item.is_string()) return std::nullopt;
    words += item.as_string()->get() + ' ';
  }
  return words;
}

/// Turns `shared = yes` or `max_size = 10GiB` into TOML. False unless that line gives a setting a
/// plain value without quotes.
bool add_missing_quotes(std::string& text, std::size_t line_number) {
  std::size_t start = 0;
  while (--line_number > 0 && start < text.size()) {
    start = std::min(text.find('\n', start), text.size() - 1) + 1;
  }
  const std::string_view line =
      std::string_view(text).substr(start, text.find('\n', start) - start);
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos ||
      find_definition(trim(line.substr(0, equals))) == nullptr) {
    return false;
  }
  const std::string_view rest = line.substr(equals + 1);
  const std::string_view value = trim(rest.substr(0, std::min(rest.find(" #"), rest.find("\t#"))));
  if (value.empty() || value.find_first_of("'\"[]{}#") != std::string_view::npos) return false;
  text.replace(start + equals + 1, rest.size(), fmt::format("'{}'", value));
  return true;
}

toml::table parse_toml(std::string text, const fs::path& path) {
  if (text.size() > kMaxFileSize) {
    throw UsageError(fmt::format("{} is over 1 MiB, too large for a settings file", path.native()));
  }
  if (text.find('\0') != std::string_view::npos) {
    throw UsageError(fmt::format("{} is not UTF-8 text; save it as UTF-8", path.native()));
  }
  for (std::size_t repairs = 0;; ++repairs) {
    if (const auto line = line_nested_too_deep(text)) {
      throw UsageError(fmt::format(
          "{}, line {}: names or values nest more than {} deep. A setting is written as max_size = "
          "\"10GiB\"",
          path.native(), *line, kMaxNesting));
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::size_t line = error.source().begin.line;
      if (repairs < definitions().size() && add_missing_quotes(text, line)) continue;
      throw UsageError(fmt::format("{}, line {}: {}. A setting is written as max_size = \"10GiB\"",
                                   path.native(), line, error.description()));
    }
  }
}

SettingsFile parse(std::string_view text, const fs::path& path,
                   std::vector<std::string>& warnings) {
  SettingsFile file{path, {}};
  for (const auto& [key, node] : parse_toml(std::string(text), path)) {
    const std::string origin = fmt::format("{}, line {}", path.native(), key.source().begin.line);
    const Definition* const definition = find_definition(key.str());
    if (definition == nullptr) {
      warnings.push_back(
          node.is_table()
              ? fmt::format("{}: all under [{}] is ignored; settings go at the top of the file",
                            origin, key.str())
              : fmt::format("{}: there is no setting '{}'; the nearest is {}", origin, key.str(),
                            nearest_setting(key.str())));
      continue;
    }
    const bool is_list =
        node.is_array() && (definition->name == "remote" || definition->name == "trusted_keys" ||
                            definition->name == "adapters_off");
    const auto value = is_list ? as_words(*node.as_array()) : as_text(node);
    if (value && trim(*value).empty()) continue;  // It is unset, as an empty variable is.
    if (!value || !definition->parse(*value, file.settings)) {
      definition->refuse(value.value_or("..."), origin);
    }
  }
  for (auto* const setting : {&file.settings.dir, &file.settings.signing_key}) {
    if (*setting) *setting = resolve_path(**setting, path.parent_path());
  }
  return file;
}

}  // namespace

std::optional<SettingsFile> read_settings_file(std::vector<std::string>& warnings) {
  if (const auto chosen = os::environment("HOTSTART_CONFIG")) {
    const fs::path path = resolve_path(*chosen);
    try {
      if (const auto text = os::read_file(path, kMaxFileSize + 1))
        return parse(*text, path, warnings);
      throw os::Error(ENOENT, "read", path.native());
    } catch (const os::Error& error) {
      throw UsageError(fmt::format("{}. HOTSTART_CONFIG must name a TOML file", error.what()));
    }
  }

  std::vector<fs::path> places{"/etc/hotstart.toml"};
  if (const auto user = xdg_directory("XDG_CONFIG_HOME", ".config")) {
    places.insert(places.begin(), *user / "hotstart/config.toml");
  }
  for (const fs::path& path : places) {
    try {
      if (const auto text = os::read_file(path, kMaxFileSize + 1))
        return parse(*text, path, warnings);
    } catch (const os::Error& error) {
      // A home that cannot be entered hides whether there is a file at all.
      if (os::attempt([&] { os::status(path); })) {
        warnings.push_back(fmt::format("{}; its settings are ignored", error.what()));
      }
    }
  }
  return std::nullopt;
}

fs::path resolve_path(const fs::path& path, const fs::path& base) {
  const std::string& text = path.native();
  if (text == "~" || text.starts_with("~/")) {
    const auto home = os::home_directory();
    if (!home) throw UsageError(fmt::format("cannot expand {}: HOME is not set", text));
    return home->native() + text.substr(1);
  }
  std::error_code error;
  fs::path absolute = fs::absolute(base / path, error);
  if (error) throw UsageError(fmt::format("cannot locate {}: {}", text, error.message()));
  return absolute;
}

std::optional<fs::path> xdg_directory(const char* variable, const char* fallback) {
  if (const auto set = os::environment(variable); set && set->starts_with('/')) return *set;
  if (const auto home = os::home_directory()) return *home / fallback;
  return std::nullopt;
}

}  // namespace hotstart::settings
