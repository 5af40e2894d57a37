#include "base/os/size_limit.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <cerrno>

namespace hotstart::os {
namespace {

sigset_t size_signal() noexcept {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGXFSZ);
  return only;
}

}  // namespace

std::uint64_t file_size_limit() noexcept {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

SizeLimitGuard::SizeLimitGuard() noexcept : is_limited_(file_size_limit() != RLIM_INFINITY) {
  const sigset_t only = size_signal();
  if (is_limited_) pthread_sigmask(SIG_BLOCK, &only, &mask_);
}

// The signal goes to the thread that wrote, so no other can have taken it.
SizeLimitGuard::~SizeLimitGuard() {
  if (!is_limited_) return;
  const int error = errno;
  const sigset_t only = size_signal();
  const timespec at_once{};
  sigtimedwait(&only, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  errno = error;
}

}  // namespace hotstart::os
