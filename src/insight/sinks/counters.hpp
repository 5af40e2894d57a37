#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "core/disk/layout.hpp"
#include "hotstart/detail/mutex.hpp"
#include "insight/sinks/adapters.hpp"
#include "insight/sinks/counts.hpp"
#include "insight/sinks/rate_limit.hpp"

namespace hotstart::sinks {

inline std::string counters_path(const disk::Layout& layout) { return layout.file("counters/"); }

/// What one Cache has done. The counts are also added to one of a few slot files, as they happen
/// while they are few and at intervals when they are many, so a process that is killed loses
/// little. Counting and flushing neither wait nor throw.
class Counters final : public events::Sink {
 public:
  /// Without a writable `layout` they are kept in memory only.
  explicit Counters(std::optional<disk::Layout> layout);
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() override { flush(); }

  void take(const events::Event& event) override;
  void flush() noexcept;

  [[nodiscard]] Counts counts() const;
  /// The same for everything that has been flushed to a directory.
  static Counts read(const disk::Layout& layout);
  static void reset(const disk::Layout& layout);

 private:
  /// Any further adapter of one process counts as `other`.
  static constexpr std::size_t kNames = kKnownAdapters.size() + 16;
  static constexpr std::size_t kAccounts = kNames * kTierNames.size();

  std::size_t number_of(std::string_view adapter);
  [[nodiscard]] Account account_at(std::size_t index) const;
  void count(const events::Event& event, std::string_view adapter);
  void flush_if_due() noexcept {
    if (layout_ && flushes_.take()) flush();
  }
  void forget_parent() noexcept;
  [[nodiscard]] Totals totals(std::size_t account) const noexcept;

  std::optional<disk::Layout> layout_;
  std::array<std::array<std::atomic<std::uint64_t>, kCounters>, kAccounts> values_{};
  /// A process uses few of the accounts, and a flush looks at no others.
  std::array<std::atomic<bool>, kAccounts> used_{};
  /// The known adapters, then those that it has met. The first `named_` never change.
  std::array<std::string, kNames> names_;
  std::atomic<std::size_t> named_{kKnownAdapters.size()};
  detail::Mutex naming_;
  RateLimit flushes_;
  std::atomic<std::uint64_t> fork_generation_;
  /// Guards `flushed_`. A thread that finds it set leaves its counts for the next flush.
  std::atomic<bool> flushing_{false};
  std::array<Totals, kAccounts> flushed_{};
};

}  // namespace hotstart::sinks
