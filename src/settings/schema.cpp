#include "settings/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "hotstart/error.hpp"
#include "settings/nearest.hpp"
#include "settings/units.hpp"

namespace hotstart::settings {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr std::array<std::string_view, 5> kLogLevels{"debug", "info", "warning", "error", "off"};

std::optional<LogLevel> parse_level(std::string_view text) {
  const auto* const found = std::ranges::find(kLogLevels, lower_case(trim(text)));
  if (found == kLogLevels.end()) return std::nullopt;
  return static_cast<LogLevel>(found - kLogLevels.begin());
}

std::optional<std::string> parse_text(std::string_view text) { return std::string(trim(text)); }

std::optional<fs::path> parse_path(std::string_view text) { return trim(text); }

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    if (text.size() - i < 3) return std::nullopt;
    const char* const digits = &text[i + 1];
    std::uint8_t byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2 || byte == 0) {
      return std::nullopt;
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

std::optional<std::vector<fs::path>> parse_remote(std::string_view text) {
  constexpr std::string_view kScheme = "file://";
  constexpr std::string_view kReadOnly = "?readonly";
  std::vector<fs::path> directories;
  while (!(text = trim(text)).empty()) {
    std::string_view url = text.substr(0, text.find_first_of(" \t\r\n"));
    text.remove_prefix(url.size());
    if (!url.starts_with(kScheme) || !url.ends_with(kReadOnly)) return std::nullopt;
    url = url.substr(kScheme.size(), url.size() - kScheme.size() - kReadOnly.size());
    const auto path = percent_decoded(url);
    if (!path || !url.starts_with('/')) return std::nullopt;
    directories.emplace_back(*path);
  }
  return directories;
}

constexpr auto kAny = [](const auto& /*value*/) { return true; };
constexpr auto kPositive = [](const auto& value) { return value > decltype(+value){}; };
constexpr auto kNotNegative = [](milliseconds value) { return value.count() >= 0; };
constexpr auto kIsPath = [](const fs::path& path) {
  return !path.empty() && path.native().find('\0') == std::string::npos;
};
constexpr auto kIsRemote = [](const std::string& text) { return parse_remote(text).has_value(); };
constexpr auto kIsLevel = [](LogLevel level) { return level <= LogLevel::off; };

constexpr auto kAsText = [](const auto& value) { return std::string(value); };
constexpr auto kAsCount = [](std::uint64_t value) { return std::to_string(value); };
constexpr auto kAsSwitch = [](bool value) { return std::string(value ? "on" : "off"); };
constexpr auto kAsLevel = [](LogLevel level) {
  return std::string(kIsLevel(level) ? kLogLevels.at(static_cast<std::size_t>(level)) : "?");
};

template <auto Member, auto Parse, auto Show, auto Valid = kAny>
constexpr Definition define(std::string_view name, std::string_view expected) {
  return {
      .name = name,
      .expected = expected,
      .parse =
          [](std::string_view text, Settings& into) {
            auto value = Parse(text);
            if (!value || !Valid(*value)) return false;
            into.*Member = std::move(value);
            return true;
          },
      .copy =
          [](const Settings& from, Settings& into) {
            if (from.*Member) into.*Member = from.*Member;
            return (from.*Member).has_value();
          },
      .valid = [](const Settings& all) { return !(all.*Member) || Valid(*(all.*Member)); },
      .show =
          [](const Settings& all) { return all.*Member ? Show(*(all.*Member)) : std::string(); },
  };
}

template <auto Member>
constexpr Definition define_switch(std::string_view name) {
  return define<Member, parse_switch, kAsSwitch>(name, "on or off (or true, false, yes, no, 1, 0)");
}

constexpr std::array kDefinitions{
    define<&Settings::dir, parse_path, kAsText, kIsPath>("dir",
                                                         "a path, such as ~/.cache/hotstart"),
    define<&Settings::max_size, parse_size, exact_size, kPositive>(
        "max_size", "a size above zero, such as 10GiB or 500M"),
    define<&Settings::max_entries, parse_count, kAsCount, kPositive>(
        "max_entries", "a whole number above zero, such as 200000"),
    define<&Settings::memory_size, parse_size, exact_size>("memory_size",
                                                           "a size, such as 256MiB or 0"),
    define<&Settings::remote, parse_text, kAsText, kIsRemote>(
        "remote", "read-only directories separated by spaces, such as file:///opt/cache?readonly"),
    define<&Settings::lease, parse_duration, exact_duration, kPositive>(
        "lease", "a time above zero, such as 30s"),
    define<&Settings::max_wait, parse_duration, exact_duration, kNotNegative>(
        "max_wait", "a time, such as 2h, 90s or 0"),
    define_switch<&Settings::readonly>("readonly"),
    define_switch<&Settings::shared>("shared"),
    define_switch<&Settings::disable>("disable"),
    define<&Settings::salt, parse_text, kAsText>("salt", "text"),
    define_switch<&Settings::require_hit>("require_hit"),
    define<&Settings::log, parse_level, kAsLevel, kIsLevel>("log",
                                                            "debug, info, warning, error or off"),
};

}  // namespace

void Definition::refuse(std::string_view text, std::string_view origin) const {
  // A URL can hold a password.
  const std::string value = name == "remote" ? "value" : fmt::format("value '{:.200}'", text);
  throw UsageError(fmt::format("bad {} for the setting {}{}: it must be {}", value, name,
                               origin.empty() ? "" : fmt::format(" (from {})", origin), expected));
}

std::span<const Definition> definitions() { return kDefinitions; }

const Definition* find_definition(std::string_view name) {
  const auto* const found = std::ranges::find(kDefinitions, name, &Definition::name);
  return found != kDefinitions.end() ? found : nullptr;
}

std::string_view nearest_setting(std::string_view name) {
  std::array<std::string_view, kDefinitions.size()> names;
  std::ranges::transform(kDefinitions, names.begin(), &Definition::name);
  return nearest(name, names);
}

std::vector<fs::path> remote_directories(std::string_view remote) {
  return parse_remote(remote).value_or(std::vector<fs::path>{});
}

}  // namespace hotstart::settings

namespace hotstart {

Settings& Settings::set(std::string_view name, std::string_view text) {
  const settings::Definition* const definition = settings::find_definition(name);
  if (definition == nullptr) {
    throw UsageError(fmt::format("there is no setting '{:.200}'; the nearest is {}", name,
                                 settings::nearest_setting(name)));
  }
  if (!definition->parse(text, *this)) definition->refuse(text, {});
  return *this;
}

}  // namespace hotstart
