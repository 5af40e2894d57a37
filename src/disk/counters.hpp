#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "disk/layout.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::disk {

/// Their numbers are their places in the slot files, so new ones go at the end.
enum class Counter : std::uint8_t {
  hits,
  misses,
  compiles,
  waits,
  damaged,
  stale,
  rejected,
  evictions,
  errors,
  microseconds_compiling,
  microseconds_saved,
};

/// What one Cache has done. The counts are also added to one of a few slot files, as they happen
/// while they are few and at intervals when they are many, so a process that is killed loses
/// little. Nothing here waits or throws.
class Counters {
 public:
  static constexpr std::size_t kCapacity = 32;
  using Values = std::array<std::uint64_t, kCapacity>;

  /// Without a writable `layout` they are kept in memory only.
  explicit Counters(std::optional<Layout> layout);
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() { flush(); }

  void add(Counter counter, std::uint64_t amount = 1) noexcept;
  void add(Counter counter, os::Duration time) noexcept;
  void flush_if_due() noexcept;
  void flush() noexcept;

  /// All but `entries` and `bytes`.
  [[nodiscard]] Stats stats() const noexcept;
  /// The same for everything that has been flushed to a directory.
  static Stats read(const Layout& layout);
  static void reset(const Layout& layout);

 private:
  void forget_parent() noexcept;
  [[nodiscard]] Values values() const noexcept;

  std::optional<Layout> layout_;
  std::array<std::atomic<std::uint64_t>, kCapacity> values_{};
  std::atomic<os::Duration> next_flush_{os::Duration::zero()};
  std::atomic<std::uint64_t> fork_generation_;
  /// Guards `flushed_`. A thread that finds it set leaves its counts for the next flush.
  std::atomic<bool> flushing_{false};
  Values flushed_{};
};

}  // namespace hotstart::disk
