#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "core/lease/record.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::lease {

/// What one compile is waiting for just now, which its leases tell their waiters. Thread-safe.
class Needs {
 public:
  [[nodiscard]] KeyChain get() const {
    const std::lock_guard lock(mutex_);
    return keys_;
  }

  void set(const KeyChain& keys) {
    std::unique_lock lock(mutex_);
    if (std::exchange(keys_, keys) == keys) return;
    const auto listeners = listeners_;
    lock.unlock();
    for (const auto& listener : listeners) listener();
  }

  void on_change(std::function<void()> listener) {
    const std::lock_guard lock(mutex_);
    listeners_.push_back(std::move(listener));
  }

 private:
  mutable detail::Mutex mutex_;
  KeyChain keys_;
  std::vector<std::function<void()>> listeners_;
};

}  // namespace hotstart::lease
