#include "disk/counters.hpp"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <string>

#include "encoding/wire.hpp"
#include "hotstart/detail/mutex.hpp"
#include "os/fork.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSlots = 16;

/// A process may flush in a burst, and then once in each interval.
struct Pace {
  os::Duration interval;
  int burst;
};
/// A local flush takes a few microseconds, and one over a network a few milliseconds.
constexpr Pace kLocalPace{20ms, 100};
constexpr Pace kNetworkPace{5s, 1};

struct Slot {
  Counters::Values values{};
  Checksum check;

  /// A damaged slot reads as zeros.
  bool load(const os::Fd& file) {
    const bool intact = file.read_at(0, this, sizeof *this) == sizeof *this &&
                        check == checksum(wire::bytes_of(values));
    if (!intact) values = {};
    return intact;
  }
};

std::string slot_path(const Layout& layout, unsigned index) {
  return layout.counters() + std::to_string(index % kSlots);
}

bool add_to_free_slot(const Layout& layout, const Counters::Values& amounts) {
  const auto first = static_cast<unsigned>(::getpid());
  for (unsigned step = 0; step < kSlots; ++step) {
    const os::LockFile file = layout.open_lock_file(slot_path(layout, first + step));
    // Without locks, two processes that meet in a slot can lose a few counts.
    bool busy = false;
    os::attempt([&] { busy = !file.try_lock(); });
    if (busy) continue;
    Slot slot;
    slot.load(file.fd());
    std::ranges::transform(slot.values, amounts, slot.values.begin(), std::plus());
    slot.check = checksum(wire::bytes_of(slot.values));
    file.fd().write_at(0, wire::bytes_of(slot));
    return true;
  }
  return false;
}

Stats to_stats(const Counters::Values& values) noexcept {
  const auto count = [&](Counter counter) { return values[static_cast<std::size_t>(counter)]; };
  const auto seconds = [&](Counter counter) { return static_cast<double>(count(counter)) / 1e6; };
  return {.hits = count(Counter::hits),
          .misses = count(Counter::misses),
          .compiles = count(Counter::compiles),
          .waits = count(Counter::waits),
          .damaged = count(Counter::damaged),
          .stale = count(Counter::stale),
          .rejected = count(Counter::rejected),
          .evictions = count(Counter::evictions),
          .errors = count(Counter::errors),
          .seconds_compiling = seconds(Counter::microseconds_compiling),
          .seconds_saved = seconds(Counter::microseconds_saved)};
}

}  // namespace

Counters::Counters(std::optional<Layout> layout)
    : layout_(layout && layout->writable() ? std::move(layout) : std::nullopt),
      fork_generation_(os::fork_generation()) {}

// What a child inherits is the parent's to flush.
void Counters::forget_parent() noexcept {
  if (fork_generation_.load(std::memory_order_acquire) == os::fork_generation()) [[likely]]
    return;
  static constinit detail::Mutex first_in_child;
  const std::lock_guard lock(first_in_child);
  if (fork_generation_.load() == os::fork_generation()) return;
  flushed_ = values();
  flushing_.store(false);
  next_flush_.store(os::Duration::zero());
  fork_generation_.store(os::fork_generation());
}

void Counters::add(Counter counter, std::uint64_t amount) noexcept {
  forget_parent();
  values_[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

void Counters::add(Counter counter, os::Duration time) noexcept {
  const auto microseconds = std::chrono::floor<std::chrono::microseconds>(time).count();
  if (microseconds > 0) add(counter, static_cast<std::uint64_t>(microseconds));
}

void Counters::flush_if_due() noexcept {
  if (!layout_) return;
  const Pace pace = layout_->mount().network ? kNetworkPace : kLocalPace;
  const os::Duration now = os::coarse_wall_now();
  const os::Duration due = next_flush_.load(std::memory_order_relaxed);
  // A time further off than one interval means that the clock was set back.
  if (now < due && due - now <= pace.interval) return;
  const os::Duration earliest = now - ((pace.burst - 1) * pace.interval);
  next_flush_.store(std::clamp(due, earliest, now) + pace.interval, std::memory_order_relaxed);
  flush();
}

void Counters::flush() noexcept {
  forget_parent();
  if (!layout_ || flushing_.exchange(true, std::memory_order_acquire)) return;
  if (const Values current = values(); current != flushed_) {
    Values amounts;
    std::ranges::transform(current, flushed_, amounts.begin(), std::minus());
    os::attempt([&] {
      if (add_to_free_slot(*layout_, amounts)) flushed_ = current;
    });
  }
  flushing_.store(false, std::memory_order_release);
}

Counters::Values Counters::values() const noexcept {
  Values current;
  std::ranges::transform(values_, current.begin(),
                         [](const auto& value) { return value.load(std::memory_order_relaxed); });
  return current;
}

Stats Counters::stats() const noexcept { return to_stats(values()); }

Stats Counters::read(const Layout& layout) {
  Values sum{};
  for (unsigned index = 0; index < kSlots; ++index) {
    os::attempt([&] {
      const os::Fd file = os::open_for_reading(slot_path(layout, index));
      Slot slot;
      // A read can meet a write.
      for (int round = 0; file && round < 3; ++round) {
        if (slot.load(file)) break;
      }
      std::ranges::transform(sum, slot.values, sum.begin(), std::plus());
    });
  }
  return to_stats(sum);
}

void Counters::reset(const Layout& layout) {
  for (unsigned index = 0; index < kSlots; ++index) os::unlink(slot_path(layout, index));
}

}  // namespace hotstart::disk
