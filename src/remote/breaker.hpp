#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "hotstart/detail/mutex.hpp"
#include "os/clock.hpp"
#include "os/identity.hpp"

namespace hotstart::remote {

/// Between half of `time` and all of it, so that a fleet does not come back as one.
inline os::Duration jittered(os::Duration time) {
  const os::Duration half = time / 2;
  return half + os::Duration(os::random_number() % (half.count() + 1));
}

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

  void trip(std::string why) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(failure_, std::move(why))) start_pause();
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
    next_trial_ = os::monotonic_now() + jittered(pause_);
    pause_ = std::min(2 * pause_, kLongestPause);
  }

  mutable detail::Mutex mutex_;
  std::optional<std::string> failure_;
  os::Duration pause_ = kFirstPause;
  os::Duration next_trial_{};
};

}  // namespace hotstart::remote
