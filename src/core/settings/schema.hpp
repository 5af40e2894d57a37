#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings/key_text.hpp"
#include "hotstart/settings.hpp"

namespace hotstart::settings {

/// How one member of Settings is read, checked and shown.
struct Definition {
  std::string_view name;
  /// Completes "it must be ...".
  std::string_view expected;
  /// False if `text` is no valid value.
  bool (*parse)(std::string_view text, Settings& into);
  /// Copies the member if `from` has it, and says whether it did.
  bool (*copy)(const Settings& from, Settings& into);
  bool (*valid)(const Settings& settings);
  std::string (*show)(const Settings& settings);

  /// Throws a UsageError that names the setting, where `text` came from, and a valid value.
  [[noreturn]] void refuse(std::string_view text, std::string_view origin) const;
};

std::span<const Definition> definitions();
const Definition* find_definition(std::string_view name);
std::string_view nearest_setting(std::string_view name);

/// A value of `trusted_keys`.
std::optional<std::vector<KeyBytes>> parse_public_keys(std::string_view text);

}  // namespace hotstart::settings
