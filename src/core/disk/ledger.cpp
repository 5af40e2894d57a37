#include "core/disk/ledger.hpp"

#include <algorithm>
#include <atomic>

#include "base/encoding/wire.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;

/// A turn takes well under a millisecond, so a holder that outlasts this is probably frozen.
constexpr os::Duration kPatience = 1s;
constexpr std::int64_t kChangesPerRecount = 4;
/// Beyond any real shard, and low enough that no sum overflows.
constexpr std::int64_t kMostShardBytes = std::int64_t{1} << 54;
constexpr std::int32_t kMostShardEntries = 1 << 30;

void take_turn(const os::LockFile& file) {
  // Once a wait has run out, this process waits no more until it finds the lock free.
  static std::atomic<bool> gave_up{false};
  const os::Duration start = os::monotonic_now();
  for (os::Duration pause = 20us; !file.try_lock();
       pause = std::min<os::Duration>(2 * pause, 1ms)) {
    if (gave_up || os::monotonic_now() - start > kPatience) {
      gave_up = true;
      return;
    }
    os::sleep_for(pause);
  }
  gave_up = false;
}

}  // namespace

bool Ledger::Table::load(const os::Fd& file) {
  const auto is_possible = [](const Row& row) {
    return row.bytes >= 0 && row.bytes <= kMostShardBytes && row.entries >= 0 &&
           row.entries <= kMostShardEntries;
  };
  return file.read_at(0, this, sizeof *this) == sizeof *this &&
         check == checksum(wire::bytes_of(rows)) && std::ranges::all_of(rows, is_possible);
}

void Ledger::Table::count(const Layout& layout, unsigned shard) {
  Usage usage;
  os::attempt([&] { usage = count_shard(layout, shard); });
  rows.at(shard) = {usage.bytes, static_cast<std::int32_t>(usage.entries), 0};
}

Usage Ledger::Table::of(unsigned shard) const noexcept {
  return {rows[shard].entries, rows[shard].bytes};
}

Usage Ledger::Table::total() const noexcept {
  Usage sum;
  for (unsigned shard = 0; shard < kShards; ++shard) sum += of(shard);
  return sum;
}

Ledger::Ledger(const Layout& layout)
    : layout_(layout), file_(layout.open_lock_file(layout.usage())) {
  os::attempt([&] { take_turn(file_); });
  loaded_at_ = os::monotonic_now();
  if (table_.load(file_.fd())) return;
  layout_.create();
  for (unsigned shard = 0; shard < kShards; ++shard) recount(shard);
}

Ledger::~Ledger() {
  os::attempt([&] {
    // After a long turn, others may have gone on without the lock.
    if (Table theirs; os::monotonic_now() - loaded_at_ > kPatience / 2 && theirs.load(file_.fd())) {
      table_ = theirs;
      for (unsigned shard = 0; shard < kShards; ++shard) {
        if (changed_[shard]) recount(shard);
      }
    }
    table_.check = checksum(wire::bytes_of(table_.rows));
    file_.fd().write_at(0, wire::bytes_of(table_));
  });
}

Usage Ledger::read_total(const Layout& layout) {
  Table table;
  bool loaded = false;
  os::attempt([&] {
    const os::Fd file = os::open_for_reading(layout.usage());
    // A read can meet a write.
    for (int round = 0; file && !loaded && round < 3; ++round) loaded = table.load(file);
  });
  for (unsigned shard = 0; !loaded && shard < kShards; ++shard) table.count(layout, shard);
  return table.total();
}

void Ledger::add(unsigned shard, const Usage& change) {
  Table::Row& row = table_.rows.at(shard);
  changed_.set(shard);
  row.bytes += change.bytes;
  row.entries += static_cast<std::int32_t>(change.entries);
  if (row.bytes < 0 || row.entries < 0 || ++row.changes > kChangesPerRecount * (row.entries + 1)) {
    recount(shard);
  }
}

void Ledger::recount(unsigned shard) {
  changed_.set(shard);
  table_.count(layout_, shard);
}

}  // namespace hotstart::disk
