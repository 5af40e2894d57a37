#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/report.hpp"
#include "core/disk/maintenance.hpp"
#include "core/settings/config.hpp"

namespace hotstart::cli {

/// Those that `log` lets through.
void print_warnings(const settings::Config& config);

/// The settings in force, with `dir` set to where a Cache would keep its entries, if anywhere.
/// Prints the warnings that a Cache would, and creates nothing.
settings::Config load_settings();

/// Each setting, its value and its origin.
Report::Table settings_table(const settings::Config& config);

/// The directory that the settings name, which need not exist. Making this creates nothing.
struct CacheDirectory {
  /// Throws if the cache has no directory, or if something else has its name. `to_change` it, also
  /// under `readonly`.
  static CacheDirectory of(const settings::Config& config, bool to_change = false);
  static CacheDirectory for_reading() { return of(load_settings()); }
  static CacheDirectory for_removing() { return of(load_settings(), true); }

  /// The entry of the one key that starts with those digits, then its variants from the latest on.
  /// Throws unless there is at least one.
  [[nodiscard]] std::vector<Digest> find_entries(std::string_view prefix) const;
  /// The same among `keys`, which are those that start with `digits`.
  [[nodiscard]] Digest only_key(std::string_view digits, const std::vector<Digest>& keys) const;

  disk::Layout layout;
  disk::Budget budget;
};

constexpr std::size_t kShortestPrefix = 4;

/// In lower case. Throws UsageError if no key could start with `prefix`.
std::string key_digits(std::string_view prefix);

/// Twelve digits tell apart the entries of a full cache, all but once in 14,000 caches.
inline constexpr std::size_t kKeyDigits = 12;

Report::Abbreviated key_datum(const Digest& key, std::size_t digits = kKeyDigits);
Report::Datum count_datum(const disk::Usage& usage);
Report::Datum size_datum(const disk::Usage& usage);

}  // namespace hotstart::cli
