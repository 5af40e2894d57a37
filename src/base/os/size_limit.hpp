#pragma once

#include <csignal>
#include <cstdint>

namespace hotstart::os {

/// The largest size to which this process may write a file, be it one in memory (RLIMIT_FSIZE).
std::uint64_t file_size_limit() noexcept;

/// While it lives, a write of this thread beyond that limit only fails with EFBIG. The kernel
/// would otherwise end the process with SIGXFSZ. It leaves errno alone.
class SizeLimitGuard {
 public:
  SizeLimitGuard() noexcept;
  SizeLimitGuard(const SizeLimitGuard&) = delete;
  SizeLimitGuard& operator=(const SizeLimitGuard&) = delete;
  ~SizeLimitGuard();

 private:
  sigset_t mask_{};
  bool is_limited_;
};

}  // namespace hotstart::os
