#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace hotstart::os {

using Duration = std::chrono::nanoseconds;

/// Time since an arbitrary start. It never goes back.
Duration monotonic_now();

/// Time since 1970, comparable with the times of local files. See file_clock.hpp for others.
Duration wall_now();

/// `wall_now` to within a few milliseconds, at a fraction of its cost.
Duration coarse_wall_now();

/// Converts without overflow: a duration too long to represent becomes the longest one.
Duration saturate(std::chrono::milliseconds duration) noexcept;

void sleep_for(Duration duration);

/// Sleeps while `word` equals `value`, for at most `limit`. It may return early.
void wait_on(const std::atomic<std::uint32_t>& word, std::uint32_t value, Duration limit) noexcept;

/// Wakes every `wait_on(word)`.
void wake_all(const std::atomic<std::uint32_t>& word) noexcept;

}  // namespace hotstart::os
