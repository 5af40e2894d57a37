// The commands that can remove entries: verify, gc, rm and clear.

#include <memory>
#include <set>

#include "adapters/directory/shared_folder.hpp"
#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/entry/variants.hpp"
#include "core/key/key_data.hpp"
#include "insight/report/history.hpp"
#include "insight/sinks/counters.hpp"
#include "insight/why/journal.hpp"

namespace hotstart::cli {
namespace {

/// A bar for each stage of `gc` and `clear`.
struct CollectionBars {
  ProgressBar examining{"Examining"};
  ProgressBar removing{"Removing"};

  disk::Progress progress() { return {examining.watcher(), removing.watcher()}; }
};

Report verify(bool repair) {
  const auto cache = repair ? CacheDirectory::for_removing() : CacheDirectory::for_reading();
  const std::vector<Digest> keys = disk::list_keys(cache.layout);
  Report::Table problems{"problems",
                         {{"key", "KEY"}, {"removed", "REMOVED"}, {"reason", "REASON"}}};
  std::uint64_t damaged = 0;
  std::uint64_t removed = 0;
  std::uint64_t errors = 0;
  ProgressBar bar("Verifying");
  for (std::size_t done = 0; const Digest& key : keys) {
    bar.update(done++, keys.size());
    try {
      const auto damage = disk::find_damage(cache.layout, key);
      if (!damage) continue;
      ++damaged;
      if (repair) {
        disk::remove_entry(cache.layout, key);
        ++removed;
      }
      problems.rows.push_back({key_datum(key), repair, *damage});
    } catch (const os::Error& error) {
      ++errors;
      problems.rows.push_back({key_datum(key), false, std::string(error.what())});
    }
  }
  Report report{.facts = {{{"checked", "Checked"}, std::uint64_t{keys.size()}},
                          {{"damaged", "Damaged"}, damaged},
                          {{"removed", "Removed"}, removed},
                          {{"errors", "Errors"}, errors}},
                .tables = {problems},
                .failed = errors != 0 || damaged != removed};
  if (errors != 0) {
    report.remark = "some entries could not be read or removed";
  } else if (report.failed) {
    report.remark = "some entries are damaged. Remove them with hotstart verify --repair";
  }
  return report;
}

Report report_of(const disk::Collected& collected, bool dry_run) {
  return {.facts = {
              {{"removed", dry_run ? "Would remove" : "Removed"}, count_datum(collected.removed)},
              {{"bytes_freed", dry_run ? "Would free" : "Freed"}, size_datum(collected.removed)},
              {{"leftovers", "Leftovers"}, std::uint64_t{collected.leftovers}},
              {{"entries", "Entries left"}, count_datum(collected.remaining)},
              {{"bytes", "Size left"}, size_datum(collected.remaining)},
          }};
}

Report collect_garbage(bool dry_run) {
  const auto cache = dry_run ? CacheDirectory::for_reading() : CacheDirectory::for_removing();
  if (!dry_run) directory::remove_idle_folders(settings::load_config());
  CollectionBars bars;
  disk::Progress progress = bars.progress();
  progress.evicting = [&](const Digest& key) { note_fate(cache.layout, key, why::Fate::evicted); };
  return report_of(disk::collect_garbage(cache.layout, cache.budget, dry_run, progress), dry_run);
}

void remove_list_if_empty(const disk::Layout& layout, const Digest& key) {
  disk::DiskTier reader({layout.dir(), 0}, {});
  const auto is_there = [&](const Digest& variant) {
    return measure(layout, {variant}).has_value();
  };
  if (std::ranges::none_of(entry::variants_in(reader, key), is_there)) {
    disk::remove_entry(layout, key::variant_list_key(key).digest());
  }
}

Report remove_entries(const std::vector<std::string>& prefixes) {
  const auto cache = CacheDirectory::for_removing();
  // All are found first, so that a mistake in one removes none.
  std::set<Digest> keys;
  for (const std::string& prefix : prefixes) {
    for (const Digest& key : cache.find_entries(prefix)) keys.insert(key);
  }
  std::uint64_t removed = 0;
  for (const Digest& key : keys) {
    const auto found = disk::describe(cache.layout, key);
    if (disk::remove_entry(cache.layout, key)) ++removed;
    if (found && found->head.variant_of) remove_list_if_empty(cache.layout, found->head.base());
  }
  return {.facts = {{{"removed", "Removed"}, removed}}};
}

Report clear() {
  const auto cache = CacheDirectory::for_removing();
  directory::remove_idle_folders(settings::load_config());
  report::clear_history(cache.layout);
  sinks::Counters::reset(cache.layout);
  why::forget_misses(cache.layout);
  return report_of(disk::clear(cache.layout, CollectionBars().progress()), /*dry_run=*/false);
}

}  // namespace

Command verify_command() {
  const auto repair = std::make_shared<bool>(false);
  return reporting_command(
      "verify", "Check every byte of every entry",
      {{"--repair", "Remove the damaged entries", repair.get()}},
      [repair] { return verify(*repair); },
      "# Check a cache that was copied from another machine\n"
      "HOTSTART_DIR=/scratch/kernels hotstart verify\n"
      "# Drop what is damaged, so that it is compiled again\n"
      "hotstart verify --repair\n");
}

Command gc_command() {
  const auto dry_run = std::make_shared<bool>(false);
  return reporting_command(
      "gc", "Remove leftovers, and evict down to the budgets",
      {{"--dry-run", "Only tell how much would go", dry_run.get()}},
      [dry_run] { return collect_garbage(*dry_run); },
      "# See what would go\n"
      "hotstart gc --dry-run\n"
      "# Shrink the cache once\n"
      "HOTSTART_MAX_SIZE=2GiB hotstart gc\n");
}

Command rm_command() {
  const auto keys = std::make_shared<std::vector<std::string>>();
  return reporting_command(
      "rm", "Remove entries", {{"KEY", "A key, or its first digits", keys.get()}},
      [keys] { return remove_entries(*keys); },
      "# Have two things compiled again\n"
      "hotstart rm 656f4d2a 39cb622b\n");
}

Command clear_command() {
  return reporting_command("clear", "Remove every entry, and reset the counters", {}, clear,
                           "# Start cold on this machine. Remotes keep what they have\n"
                           "hotstart clear\n");
}

}  // namespace hotstart::cli
