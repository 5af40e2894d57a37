#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace hotstart::os {

struct Mount;

enum class Call : std::uint8_t {
  open,
  create,
  read,
  write,
  sync,
  close,
  map,
  stat,
  touch,
  chmod,
  rename,
  unlink,
  make_directory,
  remove_directory,
  list,
  lock,
  spawn,
  thread,
};

/// The seam through which tests fail system calls, move the clocks and disguise file systems.
/// Production code never installs one.
class Interceptor {
 public:
  virtual ~Interceptor() = default;

  /// Returns the errno with which the call is to fail, or 0 to let it run. `path` is empty for
  /// calls on a descriptor, and is the destination of a rename.
  virtual int before(Call /*call*/, std::string_view /*path*/) { return 0; }
  /// Added to both clocks.
  virtual std::chrono::nanoseconds clock_offset() { return {}; }
  virtual void describe_mount(std::string_view /*path*/, Mount& /*mount*/) {}
};

inline std::atomic<Interceptor*> interceptor{nullptr};

/// The errno to inject into this call, or 0.
inline int injected_error(Call call, std::string_view path = {}) {
  Interceptor* const active = interceptor.load(std::memory_order_acquire);
  return active != nullptr ? active->before(call, path) : 0;
}

}  // namespace hotstart::os
