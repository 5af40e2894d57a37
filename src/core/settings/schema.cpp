#include "core/settings/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/settings/nearest.hpp"
#include "core/settings/units.hpp"
#include "core/settings/url.hpp"
#include "hotstart/error.hpp"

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

std::optional<double> parse_share(std::string_view text) {
  text = trim(text);
  double share = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), share);
  return error == std::errc() && end == text.end() ? std::optional(share) : std::nullopt;
}

std::optional<std::string> parse_text(std::string_view text) { return std::string(trim(text)); }

std::optional<fs::path> parse_path(std::string_view text) {
  text = trim(text);
  // What a shell was meant to expand or unquote would silently be a relative path.
  if (text.find_first_of("$\"'") == 0) return std::nullopt;
  return text;
}

bool has_url(std::string_view text) { return text.find("://") != std::string_view::npos; }

/// What is wrong with a value of `remote`, if anything.
std::optional<std::string> url_problem(std::string_view text) {
  try {
    parse_urls(text);
    return std::nullopt;
  } catch (const UsageError& error) {
    return error.what();
  }
}

std::string masked_urls(const std::string& text) {
  std::string names;
  for (const Url& url : parse_urls(text)) names += (names.empty() ? "" : " ") + url.name;
  return names;
}

constexpr auto kAny = [](const auto& /*value*/) { return true; };
constexpr auto kPositive = [](const auto& value) { return value > decltype(+value){}; };
constexpr auto kNotNegative = [](milliseconds value) { return value.count() >= 0; };
constexpr auto kIsPath = [](const fs::path& path) {
  return !path.empty() && path.native().find('\0') == std::string::npos && !has_url(path.native());
};
constexpr auto kIsRemote = [](const std::string& text) { return !url_problem(text); };
constexpr auto kIsKeyFile = [](const fs::path& path) {
  return kIsPath(path) && path.native().find(kSecretKeyLabel) == std::string::npos;
};
constexpr auto kArePublicKeys = [](const std::string& text) {
  return parse_public_keys(text).has_value();
};
constexpr auto kIsShare = [](double share) { return share >= 0 && share <= 1; };
constexpr auto kIsLevel = [](LogLevel level) { return level <= LogLevel::off; };

constexpr auto kAsText = [](const auto& value) { return std::string(value); };
constexpr auto kAsCount = [](std::uint64_t value) { return std::to_string(value); };
constexpr auto kAsShare = [](double share) { return fmt::format("{}", share); };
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
    define<&Settings::dir, parse_path, kAsText, kIsPath>(
        "dir", "a path, such as ~/.cache/hotstart; a URL belongs in the setting remote"),
    define<&Settings::max_size, parse_size, exact_size, kPositive>(
        "max_size", "a size above zero, such as 10GiB or 500M"),
    define<&Settings::max_entries, parse_count, kAsCount, kPositive>(
        "max_entries", "a whole number above zero, such as 200000"),
    define<&Settings::memory_size, parse_size, exact_size>("memory_size",
                                                           "a size, such as 256MiB or 0"),
    define<&Settings::remote, parse_text, masked_urls, kIsRemote>(
        "remote", "URLs separated by spaces, such as redis://cache.internal:6379 s3://bucket"),
    define<&Settings::lease, parse_duration, exact_duration, kPositive>(
        "lease", "a time above zero, such as 30s"),
    define<&Settings::max_wait, parse_duration, exact_duration, kNotNegative>(
        "max_wait", "a time, such as 2h, 90s or 0"),
    define<&Settings::timeout, parse_duration, exact_duration, kPositive>(
        "timeout", "a time above zero, such as 2s"),
    define_switch<&Settings::readonly>("readonly"),
    define_switch<&Settings::shared>("shared"),
    define_switch<&Settings::disable>("disable"),
    define<&Settings::salt, parse_text, kAsText>("salt", "text"),
    define_switch<&Settings::require_hit>("require_hit"),
    define<&Settings::audit, parse_share, kAsShare, kIsShare>("audit",
                                                              "a number from 0 to 1, such as 0.01"),
    define_switch<&Settings::numba_cache_all>("numba_cache_all"),
    define<&Settings::adapters_off, parse_text, kAsText>(
        "adapters_off", "the names of adapters, separated by spaces"),
    define<&Settings::signing_key, parse_path, kAsText, kIsKeyFile>(
        "signing_key", "the path of the file that `hotstart keygen` wrote, not the key itself"),
    define<&Settings::trusted_keys, parse_text, kAsText, kArePublicKeys>(
        "trusted_keys",
        "public keys separated by spaces, each ed25519: and the 64 digits that `hotstart keygen` "
        "printed"),
    define<&Settings::log, parse_level, kAsLevel, kIsLevel>("log",
                                                            "debug, info, warning, error or off"),
};

}  // namespace

void Definition::refuse(std::string_view text, std::string_view origin) const {
  const bool may_be_secret =
      name == "remote" || name == "signing_key" || name == "trusted_keys" || has_url(text);
  const std::string value = may_be_secret ? "value" : fmt::format("value '{:.200}'", text);
  const auto problem = name == "remote" ? url_problem(text) : std::nullopt;
  throw UsageError(fmt::format("bad {} for the setting {}{}: {}", value, name,
                               origin.empty() ? "" : fmt::format(" (from {})", origin),
                               problem.value_or(fmt::format("it must be {}", expected))));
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

std::optional<std::vector<KeyBytes>> parse_public_keys(std::string_view text) {
  std::vector<KeyBytes> keys;
  for (const std::string_view word : split_words(text)) {
    const auto key = parse_key_text(kPublicKeyLabel, lower_case(word));
    if (!key) return std::nullopt;
    keys.push_back(*key);
  }
  return keys;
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
