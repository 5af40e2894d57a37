#pragma once

// Eviction samples, and gives up after meeting 32 items whose paths are held, so a put costs the
// same at any size. Recency comes from throttled touches of mtime, never from atime.

#include <cstdint>
#include <string>
#include <vector>

#include "core/disk/item.hpp"
#include "core/disk/ledger.hpp"

namespace hotstart::disk {

struct Budget {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;

  [[nodiscard]] bool exceeded_by(const Usage& usage) const noexcept;

  /// The compile time that keeping an item is expected to save, per second and per share of the
  /// budget. What has lain unused for a time is taken to be used once in that time, or more
  /// often if it has outlived the job that made it.
  [[nodiscard]] double worth(const Item& item, os::Duration now) const noexcept;
};

struct Evicted {
  Digest key;
  /// See `read_start`.
  std::string start;
};

/// Evicts in constant time, whatever the cache's size. It walks round the shards a few items at a
/// time, keeps the least worthy that it has seen, and drops the worst of those. Not thread-safe.
class Evictor {
 public:
  Evictor(const Layout& layout, const Budget& budget);

  /// Evicts until the budgets have room for `change`, sparing `coming`. After a budget is lowered
  /// it does only a share of the work. Returns the entries that it dropped.
  std::vector<Evicted> make_room(Ledger& ledger, const ItemName& coming, const Usage& change);

 private:
  bool refill_queue(Ledger& ledger);
  void sample(Ledger& ledger, const ItemName& spared);
  Item take_worst();

  const Layout& layout_;
  Budget budget_;
  unsigned next_shard_;
  unsigned next_audit_;
  unsigned shards_left_ = 0;
  unsigned pinned_left_ = 0;
  std::vector<ItemName> queue_;
  std::vector<Item> candidates_;
};

}  // namespace hotstart::disk
