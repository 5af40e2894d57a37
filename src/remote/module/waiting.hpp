#pragma once

// What every wait for a server shares.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/os/clock.hpp"

namespace hotstart::net {

/// The library's Interruption::check, to be called at least once in each `kWaitSlice`.
inline constinit std::atomic<void (*)()> check_interruption{[] {}};
constexpr std::chrono::milliseconds kWaitSlice{50};

/// How far an exchange has fallen behind a kibibyte a second, at which no fetch is worth its time.
/// It bounds a server that sends just enough to be never silent.
class Lag {
 public:
  static constexpr const char* kComplaint = "less than a kibibyte has moved each second";

  void wait(os::Duration time) noexcept { behind_ += time; }
  void move(std::int64_t bytes) noexcept {
    behind_ = std::max(behind_ - (bytes * kTimeOfAByte), os::Duration::zero());
  }
  /// Connecting, the handshake and the first byte may each take a `timeout`.
  [[nodiscard]] bool exceeds(os::Duration timeout, os::Duration grace = {}) const noexcept {
    return (behind_ - grace) / 3 >= timeout;
  }

 private:
  static constexpr os::Duration kTimeOfAByte = os::Duration(std::chrono::seconds(1)) / 1024;

  os::Duration behind_{};
};

}  // namespace hotstart::net
