#include "cli/cache_directory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/encoding/wire.hpp"
#include "cli/terminal.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/entry/variants.hpp"
#include "core/key/key_data.hpp"
#include "core/settings/directory.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"

namespace hotstart::cli {
namespace {

constexpr std::size_t kCandidatesShown = 10;

// The ledger need not be right, so a total can be below zero.
std::uint64_t at_least_zero(std::int64_t number) { return std::max<std::int64_t>(number, 0); }

}  // namespace

void print_warnings(const settings::Config& config) {
  if (config.log > LogLevel::warning) return;
  for (const std::string& warning : config.warnings) print_message(warning);
}

settings::Config load_settings() {
  settings::Config config = settings::load_config();
  const settings::DirectoryChoice choice = settings::choose_directory(config, /*create=*/false);
  config.dir = choice.dir;
  if (!choice.warning.empty()) config.warnings.push_back(choice.warning);
  print_warnings(config);
  return config;
}

Report::Table settings_table(const settings::Config& config) {
  Report::Table table{"settings", {{"name", "SETTING"}, {"value", "VALUE"}, {"origin", "FROM"}}};
  for (const settings::Config::Row& row : config.rows) {
    const std::string& value = row.name == "dir" && config.dir ? config.dir->native() : row.value;
    table.rows.push_back({std::string(row.name), text_or_none(value), row.origin});
  }
  return table;
}

CacheDirectory CacheDirectory::of(const settings::Config& config, bool to_change) {
  settings::require_directory(config.dir, to_change && config.readonly);
  return {.layout = {*config.dir, config.file_mode()},
          .budget = {.bytes = config.max_size, .entries = config.max_entries}};
}

std::string key_digits(std::string_view prefix) {
  std::string digits = settings::lower_case(prefix);
  if (!wire::is_hex(digits) || digits.size() < kShortestPrefix ||
      digits.size() > 2 * sizeof(Digest)) {
    throw UsageError(fmt::format(
        "'{}' is not a key. Give {} to 64 of its hexadecimal digits, as hotstart ls shows them",
        prefix, kShortestPrefix));
  }
  return digits;
}

std::vector<Digest> CacheDirectory::find_entries(std::string_view prefix) const {
  const std::string digits = key_digits(prefix);
  std::vector<Digest> keys = disk::list_keys(layout, digits);
  // No file has the name of a key that has only variants, so part of its digest takes a scan.
  if (const auto whole = wire::from_hex<Digest>(digits)) {
    keys = {*whole};
  } else if (keys.empty()) {
    std::set<Digest> bases;
    for (const Digest& key : disk::list_keys(layout)) {
      const auto found = disk::describe(layout, key);
      if (found && wire::hex(wire::bytes_of(found->head.base())).starts_with(digits)) {
        bases.insert(found->head.base());
      }
    }
    keys.assign(bases.begin(), bases.end());
  }
  const Digest key = only_key(digits, keys);
  disk::DiskTier reader({layout.dir(), 0}, {});
  keys = entry::variants_in(reader, key);
  keys.insert(keys.begin(), key);
  std::erase_if(keys, [&](const Digest& each) { return !os::link_status(layout.path({each})); });
  if (keys.empty()) static_cast<void>(only_key(digits, {}));
  return keys;
}

Digest CacheDirectory::only_key(std::string_view digits, const std::vector<Digest>& keys) const {
  if (keys.size() == 1) return keys.front();
  if (keys.empty()) throw Error(fmt::format("there is no entry {} in {}", digits, layout.dir()));

  std::string lines;
  for (const Digest& key : std::span(keys).first(std::min(keys.size(), kCandidatesShown))) {
    lines += (lines.empty() ? "  " : "\n  ") + key_datum(key).text;
  }
  throw Error(fmt::format("{} keys start with {}. Give more digits:", keys.size(), digits), lines);
}

Report::Abbreviated key_datum(const Digest& key, std::size_t digits) {
  return {wire::hex(wire::bytes_of(key)), digits};
}

Report::Datum count_datum(const disk::Usage& usage) { return at_least_zero(usage.entries); }

Report::Datum size_datum(const disk::Usage& usage) {
  return Report::Size{at_least_zero(usage.bytes)};
}

}  // namespace hotstart::cli
