#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/disk/layout.hpp"
#include "core/entry/blob.hpp"

namespace hotstart::disk {

struct Usage {
  std::int64_t entries = 0;
  std::int64_t bytes = 0;

  Usage& operator+=(const Usage& other) noexcept {
    entries += other.entries;
    bytes += other.bytes;
    return *this;
  }
  friend Usage operator+(Usage left, const Usage& right) noexcept { return left += right; }
  Usage operator-() const noexcept { return {-entries, -bytes}; }

  friend bool operator==(const Usage&, const Usage&) = default;
};

/// An entry, or the directory of an entry's members, as a look at it finds it.
struct Item {
  ItemName name;
  Usage usage;
  os::Duration last_used{};
  /// An entry's header, unverified. Unset if it is plainly damaged, or was not asked for.
  std::optional<entry::Header> header{};
};

std::vector<ItemName> list_shard(const Layout& layout, unsigned shard,
                                 std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Nothing if the item is gone.
std::optional<Item> measure(const Layout& layout, const ItemName& name);
/// `measure`, and an entry's header too.
std::optional<Item> examine(const Layout& layout, const ItemName& name);

/// The first bytes of an entry's file, unverified. They say whose it is.
std::string read_start(const Layout& layout, const Digest& key);

Usage count_shard(const Layout& layout, unsigned shard);

/// Removes an item, and with an entry its members' files. Files that some process has pinned stay.
/// Returns what was freed.
Usage remove_item(const Layout& layout, const Item& item);
Usage remove_files_of(const Layout& layout, const Item& entry) noexcept;

/// Reads and verifies an entry's file, whose status is `found`. Throws wire::Malformed and
/// os::Error.
entry::BlobPtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                          const Digest& key);

}  // namespace hotstart::disk
