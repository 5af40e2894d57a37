#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <thread>
#include <vector>

#include "os/file.hpp"

namespace hotstart::mirror {

/// Calls `work`, which must not throw, for each item, on at most that many threads.
template <class T, class F>
void in_parallel(std::span<T> items, std::size_t threads, F work) {
  // Neighbours share a directory, in which only one thread at a time can create a file.
  constexpr std::size_t kLongestStretch = 64;
  threads = std::clamp<std::size_t>(items.size(), 1, threads);
  const std::size_t stretch =
      std::clamp<std::size_t>(items.size() / threads / 8, 1, kLongestStretch);
  std::atomic<std::size_t> next{0};
  const auto drain = [&] {
    for (std::size_t first = next.fetch_add(stretch); first < items.size();
         first = next.fetch_add(stretch)) {
      for (T& item : items.subspan(first, std::min(stretch, items.size() - first))) work(item);
    }
  };
  std::vector<std::jthread> helpers;
  os::attempt([&] {
    while (helpers.size() + 1 < threads) helpers.emplace_back(drain);
  });
  drain();
}

}  // namespace hotstart::mirror
