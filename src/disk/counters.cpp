// slot = checksum(cells) string(cells)
// cell = number(adapter << 16 | tier << 8 | counter) number(value)
//
// A cell of a later version is kept, and not counted.

#include "disk/counters.hpp"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "encoding/wire.hpp"
#include "hotstart/detail/mutex.hpp"
#include "os/fork.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSlots = 16;
/// Twice what every cell takes at its largest.
constexpr std::size_t kMaxSlotSize = 48 << 10;

struct Cell {
  std::uint64_t place;
  std::uint64_t value;
};
using Cells = std::vector<Cell>;

Account account_at(std::size_t index) noexcept {
  return {static_cast<key::Adapter>(index / kTierNames.size()),
          static_cast<TierKind>(index % kTierNames.size())};
}

std::uint64_t place_of(Account account, std::size_t counter) noexcept {
  return (static_cast<std::uint64_t>(account.adapter) << 16) |
         (static_cast<std::uint64_t>(account.tier) << 8) | counter;
}

/// Nothing if it is damaged.
std::optional<Cells> load_slot(const os::Fd& file) {
  const auto bytes = std::make_unique_for_overwrite<char[]>(kMaxSlotSize);
  wire::Reader slot({bytes.get(), file.read_at(0, bytes.get(), kMaxSlotSize)});
  Cells cells;
  if (slot.done()) return cells;
  try {
    const auto check = slot.plain<Checksum>();
    wire::Reader payload(slot.string());
    if (checksum(payload.rest()) != check) return std::nullopt;
    while (!payload.done()) cells.push_back({payload.number(), payload.number()});
  } catch (const wire::Malformed&) {
    return std::nullopt;
  }
  return cells;
}

void save_slot(const os::Fd& file, const Cells& cells) {
  std::string payload;
  for (const Cell& cell : cells) {
    wire::put_number(payload, cell.place);
    wire::put_number(payload, cell.value);
  }
  std::string slot(wire::bytes_of(checksum(payload)));
  wire::put_string(slot, payload);
  file.write_at(0, slot);
}

std::string slot_path(const Layout& layout, unsigned index) {
  return layout.counters() + std::to_string(index % kSlots);
}

bool add_to_free_slot(const Layout& layout, const Cells& amounts) {
  const auto first = static_cast<unsigned>(::getpid());
  for (unsigned step = 0; step < kSlots; ++step) {
    const os::LockFile file = layout.open_lock_file(slot_path(layout, first + step));
    // Without locks, two processes that meet in a slot can lose a few counts.
    bool busy = false;
    os::attempt([&] { busy = !file.try_lock(); });
    if (busy) continue;
    Cells cells = load_slot(file.fd()).value_or(Cells());
    for (const Cell& amount : amounts) {
      const auto cell = std::ranges::find(cells, amount.place, &Cell::place);
      if (cell == cells.end()) {
        cells.push_back(amount);
      } else {
        cell->value += amount.value;
      }
    }
    save_slot(file.fd(), cells);
    return true;
  }
  return false;
}

void add_cells(Counts& counts, const Cells& cells) {
  for (const auto& [place, value] : cells) {
    const std::uint64_t adapter = place >> 16;
    const std::uint64_t tier = (place >> 8) & 0xff;
    const std::uint64_t counter = place & 0xff;
    if (tier >= kTierNames.size() || counter >= kCounters) continue;
    const Account account{
        static_cast<key::Adapter>(adapter < key::kAdapterNames.size() ? adapter : 0),
        static_cast<TierKind>(tier)};
    counts.accounts[account].values.at(counter) += value;
  }
}

}  // namespace

// A local flush takes a few microseconds, and one over a network a few milliseconds.
Counters::Counters(std::optional<Layout> layout)
    : layout_(layout && layout->writable() ? std::move(layout) : std::nullopt),
      pace_(layout_ && layout_->mount().network ? Pace(5s, 1) : Pace(20ms, 100)),
      fork_generation_(os::fork_generation()) {}

// What a child inherits is the parent's to flush.
void Counters::forget_parent() noexcept {
  if (fork_generation_.load(std::memory_order_acquire) == os::fork_generation()) [[likely]]
    return;
  static constinit detail::Mutex first_in_child;
  const std::lock_guard lock(first_in_child);
  if (fork_generation_.load() == os::fork_generation()) return;
  for (std::size_t account = 0; account < kAccounts; ++account) flushed_[account] = tally(account);
  flushing_.store(false);
  pace_.reset();
  fork_generation_.store(os::fork_generation());
}

void Counters::add(Account account, Counter counter, std::uint64_t amount) noexcept {
  forget_parent();
  const std::size_t index = (static_cast<std::size_t>(account.adapter) * kTierNames.size()) +
                            static_cast<std::size_t>(account.tier);
  if (!used_[index].load(std::memory_order_relaxed)) used_[index].store(true);
  values_[index][static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

void Counters::add(Account account, Counter counter, os::Duration time) noexcept {
  const auto microseconds = std::chrono::floor<std::chrono::microseconds>(time).count();
  if (microseconds > 0) add(account, counter, static_cast<std::uint64_t>(microseconds));
}

void Counters::flush() noexcept {
  forget_parent();
  if (!layout_ || flushing_.exchange(true, std::memory_order_acquire)) return;
  os::attempt([&] {
    Cells amounts;
    std::vector<std::pair<std::size_t, Tally>> current;
    for (std::size_t account = 0; account < kAccounts; ++account) {
      if (!used_[account].load(std::memory_order_relaxed)) continue;
      const Tally& now = current.emplace_back(account, tally(account)).second;
      for (std::size_t counter = 0; counter < kCounters; ++counter) {
        const std::uint64_t amount = now.values[counter] - flushed_[account].values[counter];
        if (amount != 0) amounts.push_back({place_of(account_at(account), counter), amount});
      }
    }
    if (amounts.empty() || !add_to_free_slot(*layout_, amounts)) return;
    for (const auto& [account, now] : current) flushed_[account] = now;
  });
  flushing_.store(false, std::memory_order_release);
}

Tally Counters::tally(std::size_t account) const noexcept {
  Tally current;
  std::ranges::transform(values_[account], current.values.begin(),
                         [](const auto& value) { return value.load(std::memory_order_relaxed); });
  return current;
}

Counts Counters::counts() const {
  Counts counts;
  for (std::size_t account = 0; account < kAccounts; ++account) {
    if (used_[account].load()) counts.accounts[account_at(account)] = tally(account);
  }
  return counts;
}

Counts Counters::read(const Layout& layout) {
  Counts counts;
  for (unsigned index = 0; index < kSlots; ++index) {
    os::attempt([&] {
      const os::Fd file = os::open_for_reading(slot_path(layout, index));
      std::optional<Cells> cells;
      // A read can meet a write.
      for (int round = 0; file && !cells && round < 3; ++round) cells = load_slot(file);
      if (cells) add_cells(counts, *cells);
    });
  }
  return counts;
}

void Counters::reset(const Layout& layout) {
  for (unsigned index = 0; index < kSlots; ++index) os::unlink(slot_path(layout, index));
}

}  // namespace hotstart::disk
