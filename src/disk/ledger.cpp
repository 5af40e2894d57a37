#include "disk/ledger.hpp"

#include <algorithm>
#include <atomic>

#include "encoding/wire.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;

/// A turn takes well under a millisecond, so a holder that outlasts this is probably frozen.
constexpr os::Duration kPatience = 1s;
/// After such a wait, this process waits no more for a while.
constexpr os::Duration kImpatientFor = 30s;
constexpr std::int64_t kChangesPerRecount = 4;

void take_turn(const os::LockFile& file) {
  static std::atomic<os::Duration> patient_from{os::Duration::min()};
  if (file.try_lock()) return;
  const os::Duration start = os::monotonic_now();
  if (start < patient_from.load()) return;
  for (os::Duration pause = 20us; !file.try_lock();
       pause = std::min<os::Duration>(2 * pause, 1ms)) {
    if (const os::Duration now = os::monotonic_now(); now - start > kPatience) {
      patient_from.store(now + kImpatientFor);
      return;
    }
    os::sleep_for(pause);
  }
}

}  // namespace

bool Ledger::Table::load(const os::Fd& file) {
  return file.read_at(0, this, sizeof *this) == sizeof *this &&
         check == checksum(wire::bytes_of(rows));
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
  if (table_.load(file_.fd())) return;
  layout_.create();
  for (unsigned shard = 0; shard < kShards; ++shard) recount(shard);
}

Ledger::~Ledger() {
  table_.check = checksum(wire::bytes_of(table_.rows));
  os::attempt([&] { file_.fd().write_at(0, wire::bytes_of(table_)); });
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
  row.bytes += change.bytes;
  row.entries += static_cast<std::int32_t>(change.entries);
  if (row.bytes < 0 || row.entries < 0 || ++row.changes > kChangesPerRecount * (row.entries + 1)) {
    recount(shard);
  }
}

void Ledger::recount(unsigned shard) { table_.count(layout_, shard); }

}  // namespace hotstart::disk
