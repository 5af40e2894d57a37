#pragma once

#include <algorithm>
#include <atomic>

#include "base/os/clock.hpp"

namespace hotstart::sinks {

/// Lets bookkeeping happen in a burst, and then once in each interval. Threads that meet here may
/// all be let through.
class RateLimit {
 public:
  RateLimit(os::Duration interval, int burst) noexcept : interval_(interval), burst_(burst) {}

  [[nodiscard]] bool take() noexcept {
    const os::Duration now = os::coarse_wall_now();
    const os::Duration due = next_.load(std::memory_order_relaxed);
    // A time further off than one interval means that the clock was set back.
    if (now < due && due - now <= interval_) return false;
    const os::Duration earliest = now - ((burst_ - 1) * interval_);
    next_.store(std::clamp(due, earliest, now) + interval_, std::memory_order_relaxed);
    return true;
  }

  void reset() noexcept { next_.store(os::Duration::zero()); }

 private:
  os::Duration interval_;
  int burst_;
  std::atomic<os::Duration> next_{os::Duration::zero()};
};

}  // namespace hotstart::sinks
