#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/detail/export.hpp"
#include "hotstart/log.hpp"

namespace hotstart {

class Tier;

/// The arguments of a Cache. Whatever is left unset comes from `HOTSTART_<NAME>`, then from the
/// settings file, then from the default. See docs/reference/settings.md.
///
///     hotstart::Cache cache({.dir = "/scratch/kernels", .max_size = 1 << 30});
struct HOTSTART_API Settings {
  std::optional<std::filesystem::path> dir{};
  std::optional<std::uint64_t> max_size{};
  std::optional<std::uint64_t> max_entries{};
  std::optional<std::uint64_t> memory_size{};
  std::optional<std::string> remote{};
  std::optional<std::chrono::milliseconds> lease{};
  std::optional<std::chrono::milliseconds> max_wait{};
  std::optional<std::chrono::milliseconds> timeout{};
  std::optional<bool> readonly{};
  std::optional<bool> shared{};
  std::optional<bool> disable{};
  std::optional<std::string> salt{};
  std::optional<bool> require_hit{};
  std::optional<std::filesystem::path> signing_key{};
  std::optional<std::string> trusted_keys{};
  std::optional<LogLevel> log{};
  std::optional<double> audit{};
  /// Only the Python adapters heed these two, and take them from the variable or the file.
  std::optional<bool> numba_cache_all{};
  std::optional<std::string> adapters_off{};
  /// Remotes of the program's own, which are asked after those of `remote`.
  std::vector<std::shared_ptr<Tier>> tiers{};

  /// Sets one setting from text, as its variable would: `set("max_size", "1.5GiB")`.
  /// Throws UsageError for an unknown name or a bad value.
  Settings& set(std::string_view name, std::string_view text);
};

}  // namespace hotstart
