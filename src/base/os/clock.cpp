#include "base/os/clock.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>
#include <thread>

#include "base/os/interceptor.hpp"

namespace hotstart::os {
namespace {

Duration read_clock(clockid_t clock) {
  timespec now{};
  static_cast<void>(clock_gettime(clock, &now));  // It fails only for an unknown clock.
  Interceptor* const active = interceptor.load(std::memory_order_acquire);
  const Duration offset = active != nullptr ? active->clock_offset() : Duration::zero();
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec) + offset;
}

}  // namespace

Duration monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

Duration wall_now() { return read_clock(CLOCK_REALTIME); }

Duration coarse_wall_now() { return read_clock(CLOCK_REALTIME_COARSE); }

Duration saturate(std::chrono::milliseconds duration) noexcept {
  constexpr auto kLongest = std::chrono::floor<std::chrono::milliseconds>(Duration::max());
  if (duration.count() <= 0) return Duration::zero();
  return duration >= kLongest ? Duration::max() : Duration(duration);
}

void sleep_for(Duration duration) { std::this_thread::sleep_for(duration); }

// A bare futex, because a condition variable's own state would not survive a fork.
void wait_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Duration limit) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
  const timespec timeout{seconds.count(), (limit - seconds).count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout, nullptr, 0);
}

void wake_all(const std::atomic<std::uint32_t>& word) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace hotstart::os
