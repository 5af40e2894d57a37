// slot = checksum(cells) string(cells)
// cell = number(adapter << 16 | tier << 8 | counter) number(value)
//
// An adapter that is not a known one has a hash of its name for a number. Cells of the tier 255
// hold that name, eight bytes in each. A cell of a later version is kept, and not counted.

#include "insight/sinks/counters.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/encoding/wire.hpp"
#include "base/os/fork.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::sinks {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSlots = 16;
/// Twice what the cells of the known adapters take at their largest.
constexpr std::size_t kMaxSlotSize = 48 << 10;

struct Cell {
  std::uint64_t place;
  std::uint64_t value;
};
using Cells = std::vector<Cell>;

constexpr std::uint64_t kNameTier = 0xff;

std::uint64_t place_of(std::string_view adapter, std::uint64_t tier, std::size_t counter) noexcept {
  std::uint64_t number = std::ranges::find(kKnownAdapters, adapter) - kKnownAdapters.begin();
  if (number == kKnownAdapters.size()) number = (checksum(adapter).low >> 32) | (1ULL << 32);
  return (number << 16) | (tier << 8) | counter;
}

bool is_name(const Cell& cell) noexcept { return ((cell.place >> 8) & 0xff) == kNameTier; }

void add_name(Cells& cells, std::string name) {
  const std::uint64_t first = place_of(name, kNameTier, 0);
  if ((first >> 16) < kKnownAdapters.size()) return;
  name.resize(entry::round_up(name.size(), 8));
  std::uint64_t place = first;
  for (wire::Reader words(name); !words.done(); ++place) {
    cells.push_back({place, words.plain<std::uint64_t>()});
  }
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
  if (slot.size() <= kMaxSlotSize) file.write_at(0, slot);
}

std::string slot_path(const disk::Layout& layout, unsigned index) {
  return sinks::counters_path(layout) + std::to_string(index % kSlots);
}

bool add_to_free_slot(const disk::Layout& layout, const Cells& amounts) {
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
      } else if (!is_name(amount)) {
        cell->value += amount.value;
      }
    }
    save_slot(file.fd(), cells);
    return true;
  }
  return false;
}

void add_cells(Counts& counts, Cells cells) {
  std::map<std::uint64_t, std::string> names;
  for (std::size_t i = 0; i < kKnownAdapters.size(); ++i) names[i] = kKnownAdapters[i];
  std::ranges::sort(cells, {}, &Cell::place);
  for (const Cell& cell : cells) {
    const std::string_view word = wire::bytes_of(cell.value);
    if (is_name(cell)) names[cell.place >> 16] += word.substr(0, word.find('\0'));
  }
  for (const auto& [place, value] : cells) {
    const std::uint64_t tier = (place >> 8) & 0xff;
    const std::uint64_t counter = place & 0xff;
    if (tier >= kTierNames.size() || counter >= kCounters) continue;
    const std::string& name = names[place >> 16];
    const Account account{plain_name(name.empty() ? names[0] : name),
                          static_cast<entry::TierKind>(tier)};
    counts.accounts[account].values.at(counter) += value;
  }
}

std::uint64_t microseconds(os::Duration time) noexcept {
  return std::max<std::int64_t>(std::chrono::floor<std::chrono::microseconds>(time).count(), 0);
}

}  // namespace

// A local flush takes a few microseconds, and one over a network a few milliseconds.
Counters::Counters(std::optional<disk::Layout> layout)
    : layout_(layout && layout->writable() ? std::move(layout) : std::nullopt),
      flushes_(layout_ && layout_->mount().network ? RateLimit(5s, 1) : RateLimit(20ms, 100)),
      fork_generation_(os::fork_generation()) {
  std::ranges::copy(kKnownAdapters, names_.begin());
}

// What a child inherits is the parent's to flush.
void Counters::forget_parent() noexcept {
  if (fork_generation_.load(std::memory_order_acquire) == os::fork_generation()) [[likely]]
    return;
  static constinit detail::Mutex first_in_child;
  const std::lock_guard lock(first_in_child);
  if (fork_generation_.load() == os::fork_generation()) return;
  for (std::size_t account = 0; account < kAccounts; ++account) flushed_[account] = totals(account);
  flushing_.store(false);
  flushes_.reset();
  fork_generation_.store(os::fork_generation());
}

std::size_t Counters::number_of(std::string_view adapter) {
  const auto find = [&] {
    const std::span named = std::span(names_).first(named_.load());
    return static_cast<std::size_t>(std::ranges::find(named, adapter) - named.begin());
  };
  std::size_t number = find();
  if (number < named_.load() && names_[number] == adapter) return number;
  const std::lock_guard lock(naming_);
  number = find();
  if (number == kNames) return 0;
  if (number == named_.load()) {
    names_[number] = adapter;
    named_.store(number + 1);
  }
  return number;
}

Account Counters::account_at(std::size_t index) const {
  return {plain_name(names_[index / kTierNames.size()]),
          static_cast<entry::TierKind>(index % kTierNames.size())};
}

void Counters::take(const events::Event& event) {
  using enum events::Event::Kind;
  switch (event.kind) {
    case hit:
    case miss:
    case probe:
    case wait_began:
    case wait_ended:
      count(event, adapter_of(event.adapter, event.key->name()));
      return flush_if_due();
    case compiled:
    case bypassed:
    case rejected:
    case audited:
      count(event, adapter_of(event.adapter, event.key->name()));
      return flush();
    case stored:
      count(event, adapter_of_entry(event.entry->pieces()[0].substr(0, 4096)));
      if (event.tier == entry::TierKind::remote) flush_if_due();
      return;
    case evicted:
    case fault:
      return count(event, adapter_of_entry(event.kind == evicted ? event.text : ""));
    case put:
      return flush_if_due();
    case events::Event::Kind::read:
    case began:
    case ended:
    case unstored:
    case message:
      return;
  }
}

void Counters::count(const events::Event& event, std::string_view adapter) {
  using enum events::Event::Kind;
  if (adapter.empty()) return;
  forget_parent();
  entry::TierKind tier = event.tier;
  // What became of an entry that no tier has, the directory knows.
  if (event.cause != nullptr && event.cause->is_from_history) tier = entry::TierKind::disk;
  const std::size_t index =
      (number_of(adapter) * kTierNames.size()) + static_cast<std::size_t>(tier);
  if (!used_[index].load(std::memory_order_relaxed)) used_[index].store(true);
  const auto add = [&](Counter counter, std::uint64_t amount = 1) {
    if (amount == 0) return;
    values_[index][static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
  };
  switch (event.kind) {
    case hit:
      add(Counter::hits);
      add(Counter::microseconds_saved,
          microseconds(event.entry->header().compile_time() - event.duration));
      return add(Counter::bytes_read, tier != entry::TierKind::memory ? event.entry->size() : 0);
    case compiled:
      add(Counter::compiles);
      return add(Counter::microseconds_compiling,
                 microseconds(event.entry->header().compile_time()));
    case miss:
    case probe:
      return add(counter_of(event.cause->miss));
    case bypassed:
      return add(Counter::microseconds_bypassing, microseconds(event.duration));
    case wait_began:
      return add(Counter::waits);
    case wait_ended:
      return add(Counter::microseconds_waiting, microseconds(event.duration));
    case stored:
      return add(Counter::bytes_written, event.entry->size());
    case evicted:
      return add(Counter::evictions);
    case rejected:
      return add(Counter::rejected);
    case audited:
      add(Counter::audits);
      return add(Counter::mismatches, event.text.empty() ? 0 : 1);
    default:
      return add(Counter::errors);
  }
}

void Counters::flush() noexcept {
  forget_parent();
  if (!layout_ || flushing_.exchange(true, std::memory_order_acquire)) return;
  os::attempt([&] {
    Cells amounts;
    std::vector<std::pair<std::size_t, Totals>> current;
    for (std::size_t account = 0; account < kAccounts; ++account) {
      if (!used_[account].load(std::memory_order_relaxed)) continue;
      const Totals& now = current.emplace_back(account, totals(account)).second;
      if (now == flushed_[account]) continue;
      const auto [adapter, tier] = account_at(account);
      add_name(amounts, adapter);
      for (std::size_t counter = 0; counter < kCounters; ++counter) {
        const std::uint64_t amount = now.values[counter] - flushed_[account].values[counter];
        if (amount != 0)
          amounts.push_back({place_of(adapter, static_cast<std::uint64_t>(tier), counter), amount});
      }
    }
    if (amounts.empty() || !add_to_free_slot(*layout_, amounts)) return;
    for (const auto& [account, now] : current) flushed_[account] = now;
  });
  flushing_.store(false, std::memory_order_release);
}

Totals Counters::totals(std::size_t account) const noexcept {
  Totals current;
  std::ranges::transform(values_[account], current.values.begin(),
                         [](const auto& value) { return value.load(std::memory_order_relaxed); });
  return current;
}

Counts Counters::counts() const {
  Counts counts;
  for (std::size_t account = 0; account < kAccounts; ++account) {
    if (used_[account].load()) counts.accounts[account_at(account)] += totals(account);
  }
  return counts;
}

Counts Counters::read(const disk::Layout& layout) {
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

void Counters::reset(const disk::Layout& layout) {
  for (unsigned index = 0; index < kSlots; ++index) os::unlink(slot_path(layout, index));
}

}  // namespace hotstart::sinks
