#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <thread>
#include <vector>

#include "base/os/file.hpp"

namespace hotstart::os {

/// For work that waits on a server: enough to hide its latency, and few enough to be polite.
constexpr std::size_t kNetworkThreads = 32;

/// For work that compresses, hashes and copies.
inline std::size_t local_threads() {
  return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 2, 16);
}

/// Calls `work(i)`, which must not throw, for each `i` below `count`. The calls start in that
/// order. The caller's thread takes part, so it works even where no thread can be started.
template <class F>
void in_parallel(std::size_t count, std::size_t threads, const F& work) {
  std::atomic<std::size_t> next{0};
  const auto drain = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> others;
  attempt([&] {
    while (others.size() + 1 < std::min(threads, count)) others.emplace_back(drain);
  });
  drain();
}

/// The same for each item, with a stretch of neighbours to each thread. That suits sorted paths,
/// since only one thread at a time can create a file in a directory.
template <class T, class F>
void in_stretches(std::span<T> items, std::size_t threads, const F& work) {
  constexpr std::size_t kLongest = 64;
  const std::size_t length = std::clamp<std::size_t>(items.size() / threads / 8, 1, kLongest);
  in_parallel((items.size() + length - 1) / length, threads, [&](std::size_t stretch) {
    const std::span rest = items.subspan(stretch * length);
    for (T& item : rest.first(std::min(length, rest.size()))) work(item);
  });
}

}  // namespace hotstart::os
