#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "hotstart/detail/export.hpp"

namespace hotstart::detail {

/// One compile in progress in this process, which other threads can wait for. It belongs to the
/// thread that made it. All flights form one wait-for graph, so a cycle is found even if it runs
/// through several caches and threads.
class HOTSTART_API Flight {
 public:
  /// `label` names the compile in a CycleError.
  explicit Flight(std::string label);
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight();

  /// Wakes the waiters, who then see all that this thread wrote before. Idempotent.
  void finish() noexcept;

  /// True once finished, and in the child of a fork for every flight of the parent. A table of
  /// flights treats one that is over as absent.
  [[nodiscard]] bool over() const noexcept;

  /// Blocks until the flight is over (true) or `limit` has passed (false), and calls `on_wait`,
  /// which may throw, about 20 times a second. Throws CycleError if the flight is the caller's own
  /// or waits for one of the caller's.
  bool wait(std::chrono::nanoseconds limit = std::chrono::nanoseconds::max(),
            const std::function<void()>& on_wait = {});

 private:
  friend class WaitGraph;

  std::string label_;
  std::uint64_t owner_;
  std::uint64_t fork_generation_;
  std::atomic<std::uint32_t> state_{0};
};

}  // namespace hotstart::detail
