#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/os/clock.hpp"
#include "base/os/identity.hpp"
#include "base/os/jitter.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::remote {

/// Keeps callers away from something that has failed, for a pause that doubles while it fails.
class Breaker {
 public:
  static constexpr os::Duration kFirstPause = std::chrono::seconds(5);
  static constexpr os::Duration kLongestPause = std::chrono::minutes(5);

  /// Why it is tripped, if it is.
  [[nodiscard]] std::optional<std::string> failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  /// `asked` is the pause that the server wants. It gets kLongestPause at the most.
  void trip(std::string why, os::Duration asked = {}) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(failure_, std::move(why))) start_pause();
    next_trial_ = std::max(next_trial_, os::monotonic_now() + std::min(asked, kLongestPause));
  }

  /// While it is tripped, true for one caller after each pause. That one is to try again.
  [[nodiscard]] bool take_trial() {
    const std::lock_guard lock(mutex_);
    if (!failure_ || os::monotonic_now() < next_trial_) return false;
    start_pause();
    return true;
  }

  /// Lets callers through. The pause stays long until real work has succeeded, since a server may
  /// answer a trial and nothing else.
  void reopen() {
    const std::lock_guard lock(mutex_);
    failure_.reset();
  }

  void succeeded() {
    const std::lock_guard lock(mutex_);
    failure_.reset();
    pause_ = kFirstPause;
  }

 private:
  void start_pause() {
    next_trial_ = os::monotonic_now() + os::jittered(pause_);
    pause_ = std::min(2 * pause_, kLongestPause);
  }

  mutable detail::Mutex mutex_;
  std::optional<std::string> failure_;
  os::Duration pause_ = kFirstPause;
  os::Duration next_trial_{};
};

}  // namespace hotstart::remote
