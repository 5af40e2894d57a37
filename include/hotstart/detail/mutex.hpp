#pragma once

#include <mutex>

#include "hotstart/detail/export.hpp"

namespace hotstart::detail {

/// A mutex that the child of a fork always finds unlocked, over consistent data: `fork` waits until
/// no other thread holds any of them. So hold one briefly, and never while waiting for a compile or
/// for an interpreter's lock. They may nest.
class HOTSTART_API Mutex {
 public:
  constexpr Mutex() noexcept = default;

  void lock();
  void unlock() noexcept;

 private:
  std::mutex mutex_;
};

}  // namespace hotstart::detail
