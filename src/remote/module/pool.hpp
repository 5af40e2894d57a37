#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "hotstart/detail/mutex.hpp"

namespace hotstart::net {

/// Idle connections, the last used first. `T::inherited()` says that one was made before a fork.
template <class T>
class Pool {
 public:
  /// One that is `wanted`, or null.
  template <class F>
  std::unique_ptr<T> take(F wanted) {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [](const auto& item) { return item->inherited(); });
    const auto latest =
        std::find_if(idle_.rbegin(), idle_.rend(), [&](const auto& item) { return wanted(*item); });
    if (latest == idle_.rend()) return nullptr;
    std::unique_ptr<T> taken = std::move(*latest);
    idle_.erase(std::next(latest).base());
    return taken;
  }

  void give_back(std::unique_ptr<T> item) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(item));
    if (idle_.size() <= kMostIdle) return;
    item = std::move(idle_.front());  // Closed outside the lock.
    idle_.erase(idle_.begin());
  }

 private:
  /// Enough for a prefetch's threads.
  static constexpr std::size_t kMostIdle = 96;

  detail::Mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace hotstart::net
