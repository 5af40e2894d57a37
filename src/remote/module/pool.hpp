#pragma once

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
  /// Null if there is none.
  std::unique_ptr<T> take() {
    for (;;) {
      std::unique_ptr<T> item;
      {
        const std::lock_guard lock(mutex_);
        if (idle_.empty()) return nullptr;
        item = std::move(idle_.back());
        idle_.pop_back();
      }
      if (!item->inherited()) return item;
    }
  }

  void give_back(std::unique_ptr<T> item) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < kMostIdle) idle_.push_back(std::move(item));
  }

 private:
  /// Enough for a prefetch's threads.
  static constexpr std::size_t kMostIdle = 32;

  detail::Mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace hotstart::net
