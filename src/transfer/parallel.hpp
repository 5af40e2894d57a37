#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

#include "os/file.hpp"

namespace hotstart::transfer {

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
  os::attempt([&] {
    while (others.size() + 1 < std::min(threads, count)) others.emplace_back(drain);
  });
  drain();
}

}  // namespace hotstart::transfer
