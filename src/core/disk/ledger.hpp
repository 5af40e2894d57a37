#pragma once

// The `usage` file: each shard's entries and bytes, so that a writer knows whether the cache is
// over budget without a scan. It need not be right. A kill, a lost update on NFS or a user's `rm`
// makes it drift, so a shard is counted afresh once it has changed several times as often as it has
// entries, which costs a constant for each change. If the file is lost, all are counted once.
//
// A file is counted before it appears and until it has gone, so a kill makes the sum too high and
// never lets the cache outgrow its budget.

#include <array>
#include <bitset>
#include <cstdint>

#include "base/encoding/checksum.hpp"
#include "base/os/lock_file.hpp"
#include "core/disk/item.hpp"

namespace hotstart::disk {

/// One writer's turn with the usage file. Changes to the shards are made while it is held.
class Ledger {
 public:
  /// Waits briefly for other writers, then goes on regardless. Throws os::Error.
  explicit Ledger(const Layout& layout);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  /// Saves the changes.
  ~Ledger();

  /// The total, without writing or waiting.
  static Usage read_total(const Layout& layout);

  [[nodiscard]] Usage total() const noexcept { return table_.total(); }
  [[nodiscard]] Usage of(unsigned shard) const noexcept { return table_.of(shard); }

  /// Records a change that has been made to the shard.
  void add(unsigned shard, const Usage& change);
  /// Records and saves a change that is about to be made.
  void announce(unsigned shard, const Usage& change);
  void recount(unsigned shard);

 private:
  struct Table {
    struct Row {
      std::int64_t bytes;
      std::int32_t entries;
      std::uint32_t changes;

      /// False if it has drifted, or may have.
      [[nodiscard]] bool add(const Usage& change) noexcept;
    };

    std::array<Row, kShards> rows{};
    Checksum check;

    [[nodiscard]] bool load(const os::Fd& file);
    void count(const Layout& layout, unsigned shard);
    [[nodiscard]] Usage of(unsigned shard) const noexcept;
    [[nodiscard]] Usage total() const noexcept;
  };

  /// Takes in what others have saved meanwhile, who went on without the lock.
  void catch_up();
  void save() noexcept;

  const Layout& layout_;
  os::LockFile file_;
  Table table_;
  std::bitset<kShards> changed_;
};

}  // namespace hotstart::disk
