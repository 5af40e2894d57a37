#pragma once

#include <cerrno>

#include "base/os/interceptor.hpp"

namespace hotstart::os {

/// Makes a system call through the seam: `call` returns a negative number and sets errno on
/// failure, and is repeated after a signal.
template <class F>
auto through_seam(Call kind, const char* path, F call) -> decltype(call()) {
  if (Interceptor* const active = interceptor.load(std::memory_order_acquire)) [[unlikely]] {
    if (const int error = active->before(kind, path)) {
      errno = error;
      return -1;
    }
  }
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

/// NFS says ESTALE for a name that another host has removed or replaced.
inline bool means_absent(int error) noexcept {
  return error == ENOENT || error == ENOTDIR || error == ESTALE;
}

}  // namespace hotstart::os
