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

bool Ledger::Table::Row::add(const Usage& change) noexcept {
  const Usage sum{entries + change.entries, bytes + change.bytes};
  bytes = std::max<std::int64_t>(sum.bytes, 0);
  entries = static_cast<std::int32_t>(std::max<std::int64_t>(sum.entries, 0));
  return sum == Usage{entries, bytes} && ++changes <= kChangesPerRecount * (entries + 1);
}

void Ledger::Table::count(const Layout& layout, unsigned shard) {
  Usage usage = of(shard);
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
  if (table_.load(file_.fd())) return;
  table_ = {};
  layout_.create();
  for (unsigned shard = 0; shard < kShards; ++shard) recount(shard);
}

Ledger::~Ledger() {
  if (changed_.none()) return;
  os::attempt([&] { catch_up(); });
  save();
}

void Ledger::catch_up() {
  Table theirs;
  if (!theirs.load(file_.fd()) || theirs.check == table_.check) return;
  table_ = theirs;
  for (unsigned shard = 0; shard < kShards; ++shard) {
    if (changed_[shard]) recount(shard);
  }
}

void Ledger::save() noexcept {
  table_.check = checksum(wire::bytes_of(table_.rows));
  os::attempt([&] {
    file_.fd().write_at(0, wire::bytes_of(table_));
    changed_.reset();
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
  if (!loaded) table = {};
  for (unsigned shard = 0; !loaded && shard < kShards; ++shard) table.count(layout, shard);
  return table.total();
}

void Ledger::add(unsigned shard, const Usage& change) {
  if (change == Usage{}) return;
  changed_.set(shard);
  if (!table_.rows.at(shard).add(change)) recount(shard);
}

void Ledger::announce(unsigned shard, const Usage& change) {
  os::attempt([&] { catch_up(); });
  changed_.set(shard);
  if (Table::Row& row = table_.rows.at(shard); !row.add(change)) {
    recount(shard);
    static_cast<void>(row.add(change));
  }
  save();
}

void Ledger::recount(unsigned shard) {
  changed_.set(shard);
  table_.count(layout_, shard);
}

}  // namespace hotstart::disk
