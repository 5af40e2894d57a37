#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "disk/counts.hpp"
#include "disk/layout.hpp"
#include "disk/pace.hpp"

namespace hotstart::disk {

/// What one Cache has done. The counts are also added to one of a few slot files, as they happen
/// while they are few and at intervals when they are many, so a process that is killed loses
/// little. Counting and flushing neither wait nor throw.
class Counters {
 public:
  /// Without a writable `layout` they are kept in memory only.
  explicit Counters(std::optional<Layout> layout);
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() { flush(); }

  void add(Account account, Counter counter, std::uint64_t amount = 1) noexcept;
  void add(Account account, Counter counter, os::Duration time) noexcept;
  void flush_if_due() noexcept {
    if (layout_ && pace_.take()) flush();
  }
  void flush() noexcept;

  [[nodiscard]] Counts counts() const;
  /// The same for everything that has been flushed to a directory.
  static Counts read(const Layout& layout);
  static void reset(const Layout& layout);

 private:
  static constexpr std::size_t kAccounts = key::kAdapterNames.size() * kTierNames.size();

  void forget_parent() noexcept;
  [[nodiscard]] Tally tally(std::size_t account) const noexcept;

  std::optional<Layout> layout_;
  std::array<std::array<std::atomic<std::uint64_t>, kCounters>, kAccounts> values_{};
  /// A process uses few of the accounts, and a flush looks at no others.
  std::array<std::atomic<bool>, kAccounts> used_{};
  Pace pace_;
  std::atomic<std::uint64_t> fork_generation_;
  /// Guards `flushed_`. A thread that finds it set leaves its counts for the next flush.
  std::atomic<bool> flushing_{false};
  std::array<Tally, kAccounts> flushed_{};
};

}  // namespace hotstart::disk
