#pragma once

// Whole-directory work, for the command line. It is safe while the cache is in use. What only reads
// creates nothing; what removes needs a writable Layout. All of it may throw os::Error.
//
//   const auto config = settings::load_config();
//   const disk::Layout layout(*settings::choose_directory(config, false).dir, config.file_mode());

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/disk/eviction.hpp"
#include "core/disk/item.hpp"
#include "core/key/encoding.hpp"

namespace hotstart::disk {

/// Is told how far a scan has got. May be empty.
using Watcher = std::function<void(std::size_t done, std::size_t total)>;

/// Each entry, and each directory of an entry's members.
void for_each_item(const Layout& layout, const Watcher& watcher,
                   const std::function<void(const ItemName&)>& visit);

/// The keys whose digests start with those hexadecimal digits, sorted.
std::vector<Digest> list_keys(const Layout& layout, std::string_view prefix = {});

/// An entry's head, which is verified; its members' bytes are not read.
struct Description {
  Usage usage;
  os::Duration last_used{};
  /// Why the head could not be read, in which case `head` and `key` are empty.
  std::string damage;
  /// See also entry::conditions_of and key::describe.
  entry::Head head;
  key::Record key;
  std::unique_ptr<const std::string> bytes;
};

/// Nothing if there is no such entry.
std::optional<Description> describe(const Layout& layout, const Digest& key);

/// Reads the whole entry, and says what is wrong with it, if anything. It does not count as a use.
std::optional<std::string> find_damage(const Layout& layout, const Digest& key);

/// False if there was no such entry.
bool remove_entry(const Layout& layout, const Digest& key);

struct Collected {
  Usage removed;
  Usage remaining;
  /// Temporary files and leases of killed processes.
  std::size_t leftovers = 0;
};

/// The two stages of a collection. The removing may end before its total.
struct Progress {
  Watcher examining;
  Watcher removing;
  /// For each entry that goes to meet the budget. May be empty.
  std::function<void(const Digest&)> evicting{};
};

/// Removes leftovers, plainly damaged entries and unused files of entries that are gone, then
/// evicts in exact order down to `budget`, and corrects the ledger.
Collected collect_garbage(const Layout& layout, const Budget& budget, bool dry_run,
                          const Progress& progress = {});

/// Removes every entry. Members' files that are in use stay.
Collected clear(const Layout& layout, const Progress& progress = {});

}  // namespace hotstart::disk
