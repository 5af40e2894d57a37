#pragma once

#include <algorithm>
#include <exception>

#include "core/lease/lease.hpp"

namespace hotstart::lease {

/// Tries to take `lease` for at most `limit`. False if it is still busy then, or its store fails.
inline bool await(Lease& lease, os::Duration limit) noexcept {
  const os::Duration start = os::monotonic_now();
  try {
    while (lease.poll() != Lease::Poll::acquired) {
      const os::Duration waited = os::monotonic_now() - start;
      if (waited >= limit) return false;
      lease.await_news(std::min(lease.poll_interval(waited), limit - waited));
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace hotstart::lease
