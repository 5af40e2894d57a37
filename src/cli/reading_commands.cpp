// The commands that look at entries: ls and show.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/encoding/wire.hpp"
#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
#include "core/entry/conditions.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"

namespace hotstart::cli {
namespace {

/// As many digits as tell the sorted `keys` apart.
std::size_t digits_needed(const std::vector<Digest>& keys) {
  std::size_t digits = kKeyDigits;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    const auto alike = std::ranges::mismatch(keys[i], keys[i - 1]).in1 - keys[i].begin();
    digits = std::max<std::size_t>(digits, 2 * (alike + 1));
  }
  return digits;
}

Report list_entries() {
  const CacheDirectory cache = CacheDirectory::for_reading();
  const std::vector<Digest> keys = disk::list_keys(cache.layout);
  const std::size_t digits = digits_needed(keys);
  Report::Table table{"entries",
                      {{"key", "KEY"},
                       {"bytes", "SIZE"},
                       {"compile_time", "COMPILE"},
                       {"last_used", "LAST USED"},
                       {"name", ""},
                       {"title", "NAME"}}};
  std::size_t damaged = 0;
  ProgressBar bar("Reading");
  for (std::size_t done = 0; const Digest& key : keys) {
    bar.update(done++, keys.size());
    const auto found = disk::describe(cache.layout, key);
    if (!found || found->key.name == key::kVariantListName) continue;
    const bool sound = found->damage.empty();
    if (!sound) ++damaged;
    table.rows.push_back(
        {key_datum(key, digits), size_datum(found->usage),
         sound ? Report::Seconds(found->head.header.compile_time()) : Report::Datum(),
         Report::Moment{found->last_used}, sound ? std::string(found->key.name) : Report::Datum(),
         sound ? key::title_of(found->key, found->head.subject) : Report::Datum()});
  }
  std::ranges::sort(table.rows, {}, [](const auto& row) {
    return std::pair(-std::get<Report::Moment>(row[3]).since_1970.count(),
                     std::string_view(std::get<Report::Abbreviated>(row[0]).text));
  });
  Report report;
  report.tables.push_back(std::move(table));
  if (damaged != 0) report.remark = "an entry without a name is damaged. See hotstart verify";
  return report;
}

Report::Table fields_of(const key::Record& key) {
  Report::Table table{"fields", {{"name", "FIELD"}, {"value", "VALUE"}}};
  for (const auto& [name, encoding] : key.fields) {
    table.rows.push_back({std::string(name.empty() ? "(salt)" : name), key::describe(encoding)});
  }
  return table;
}

Report::Table members_of(const entry::Head& head) {
  Report::Table table{"members", {{"name", "MEMBER"}, {"mode", "MODE"}, {"bytes", "SIZE"}}};
  for (const entry::Member& member : head.members) {
    table.rows.push_back(
        {std::string(member.name), fmt::format("{:04o}", member.mode), Report::Size{member.size}});
  }
  return table;
}

Report::Table inputs_of(const entry::Head& head) {
  constexpr auto kKinds =
      std::to_array({"value", "variable", "file", "absence", "listing", "check", "unknown"});
  Report::Table table{
      "inputs", {{"path", "INPUT"}, {"root", "ROOT"}, {"digest", "DIGEST"}, {"kind", "KIND"}}};
  for (const entry::Condition& input : entry::conditions_of(head)) {
    const auto kind = std::min(static_cast<std::size_t>(input.kind), kKinds.size() - 1);
    table.rows.push_back(
        {std::string(input.name), input.root != 0 ? input.root - 1 : Report::Datum(),
         input.digest.empty() ? Report::Datum()
                              : Report::Abbreviated{wire::hex(input.digest), kKeyDigits},
         std::string(kKinds.at(kind))});
  }
  return table;
}

Report show_entry(std::string_view prefix) {
  const CacheDirectory cache = CacheDirectory::for_reading();
  const Digest key = cache.find_entries(prefix).front();
  const auto found = disk::describe(cache.layout, key);
  if (!found) throw Error(fmt::format("the entry {} has just been removed", prefix));
  if (!found->damage.empty()) {
    throw Error(fmt::format("the entry {} is damaged: {}. Remove it with hotstart verify --repair",
                            prefix, found->damage));
  }
  const entry::Head& head = found->head;
  const std::chrono::nanoseconds created(head.header.created_nanoseconds);
  return {.facts = {{{"key", "Key"}, key_datum(key).text},
                    {{"name", "Name"}, std::string(found->key.name)},
                    {{"path", "File"}, cache.layout.path({key})},
                    {{"bytes", "Size"}, size_datum(found->usage)},
                    {{"compile_time", "Compile"}, Report::Seconds(head.header.compile_time())},
                    {{"created", "Created"}, Report::Moment{created}},
                    {{"last_used", "Last used"}, Report::Moment{found->last_used}},
                    {{"producer", "Producer"}, std::string(head.producer)}},
          .tables = {fields_of(found->key), members_of(head), inputs_of(head)}};
}

}  // namespace

Command ls_command() {
  return reporting_command(
      "ls", "List the entries, last used first", {}, list_entries,
      "# The ten entries that were used last\n"
      "hotstart ls | head -n 11\n"
      "# The whole keys of one name\n"
      "hotstart ls --json | jq -r '.entries[] | select(.name == \"matmul\") | .key'\n");
}

Command show_command() {
  const auto key = std::make_shared<std::string>();
  return reporting_command(
      "show", "Show an entry's key fields, members and inputs",
      {{"KEY", "A key, or its first digits", key.get()}}, [key] { return show_entry(*key); },
      "# Name an entry by the first digits that ls shows\n"
      "hotstart show 656f4d2a\n");
}

}  // namespace hotstart::cli
