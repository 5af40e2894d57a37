#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings/key_text.hpp"
#include "core/settings/url.hpp"
#include "hotstart/settings.hpp"

namespace hotstart::settings {

/// The settings in force.
struct Config {
  /// One setting as `hotstart config` shows it.
  struct Row {
    std::string_view name;
    /// Text that parses back to the value, but for masked secrets. Empty for none, and for the
    /// default `dir`.
    std::string value;
    /// "argument", a variable's name, a file's path, or "default".
    std::string origin;
  };

  /// Absolute. Unset for the default, which choose_directory finds.
  std::optional<std::filesystem::path> dir;
  std::uint64_t max_size = 0;
  std::uint64_t max_entries = 0;
  std::uint64_t memory_size = 0;
  std::vector<Url> remotes;
  std::chrono::milliseconds lease{};
  std::chrono::milliseconds max_wait{};
  std::chrono::milliseconds timeout{};
  bool readonly = false;
  bool shared = false;
  bool disable = false;
  std::string salt;
  bool require_hit = false;
  /// Absolute.
  std::optional<std::filesystem::path> signing_key;
  std::vector<KeyBytes> trusted_keys;
  LogLevel log = LogLevel::warning;
  double audit = 0;
  std::vector<std::shared_ptr<Tier>> tiers;

  std::vector<Row> rows;
  /// Mistyped names and the like, for the caller to log.
  std::vector<std::string> warnings;

  /// The mode of the files that the cache makes, or 0 if it makes none.
  [[nodiscard]] mode_t file_mode() const noexcept {
    if (readonly) return 0;
    return shared ? 0660 : 0600;
  }
};

/// Arguments beat variables, which beat the file, which beats the defaults. Throws UsageError for a
/// bad value. Creates nothing.
Config load_config(const Settings& arguments = {});

}  // namespace hotstart::settings
