#pragma once

// What is counted. Every number here is stored, so new ones go at the end of their list.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/events/event.hpp"
#include "hotstart/stats.hpp"

namespace hotstart::sinks {

inline constexpr auto kTierNames =
    std::to_array<std::string_view>({"none", "memory", "disk", "pack", "remote"});

enum class Counter : std::uint8_t {
  hits,
  microseconds_saved,
  /// Not from memory, where nothing is copied.
  bytes_read,
  bytes_written,
  compiles,
  microseconds_compiling,
  waits,
  microseconds_waiting,
  rejected,
  evictions,
  errors,
  audits,
  mismatches,
  microseconds_bypassing,
  /// One counter for each Miss starts here.
  first_miss = 16,
};
inline constexpr std::size_t kCounters =
    static_cast<std::size_t>(Counter::first_miss) + events::kMissNames.size();

constexpr std::string_view name_of(entry::TierKind tier) {
  return kTierNames.at(static_cast<std::size_t>(tier));
}
constexpr Counter counter_of(events::Miss miss) noexcept {
  return static_cast<Counter>(static_cast<unsigned>(Counter::first_miss) +
                              static_cast<unsigned>(miss));
}

/// Whose count it is, and where it arose.
struct Account {
  std::string adapter = "other";
  entry::TierKind tier = entry::TierKind::none;

  friend auto operator<=>(const Account&, const Account&) = default;
};

/// A value for each counter.
struct Totals {
  std::array<std::uint64_t, kCounters> values{};

  [[nodiscard]] std::uint64_t operator[](Counter counter) const {
    return values.at(static_cast<std::size_t>(counter));
  }
  /// Of a counter of microseconds.
  [[nodiscard]] double seconds(Counter counter) const {
    return static_cast<double>((*this)[counter]) / 1e6;
  }
  /// For any reason.
  [[nodiscard]] std::uint64_t misses() const noexcept;
  /// All but `entries` and `bytes`.
  [[nodiscard]] Stats stats() const;

  Totals& operator+=(const Totals& other) noexcept;
  friend bool operator==(const Totals&, const Totals&) = default;
};

/// The accounts that have anything in them.
struct Counts {
  std::map<Account, Totals> accounts;

  [[nodiscard]] Totals total() const;
  [[nodiscard]] std::map<std::string, Totals> by_adapter() const;
  /// Without `none`, which has the compiles.
  [[nodiscard]] std::map<entry::TierKind, Totals> by_tier() const;
};

}  // namespace hotstart::sinks
