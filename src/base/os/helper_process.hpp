#pragma once

#include <sys/types.h>

#include <functional>

#include "base/os/clock.hpp"
#include "base/os/file.hpp"

namespace hotstart::os {

/// A forked process for work on the side. Unlike a thread, it can be ended at any moment, and its
/// crash is not its owner's. It takes no signals, so it outlasts a Ctrl-C for as long as its owner.
class HelperProcess {
 public:
  /// Waits for at most that long. True once the owner has called `finish`, or has died.
  using AwaitEnd = std::function<bool(Duration)>;

  /// The process ends when `body` does, whatever its other threads are doing. Throws os::Error.
  explicit HelperProcess(const std::function<void(const AwaitEnd&)>& body);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() { finish(Duration::zero()); }

  /// Asks it to end. False if it has not within `patience`, and was killed.
  bool finish(Duration patience) noexcept;

 private:
  /// Nothing is sent over it. Each side sees the other close.
  Fd line_;
  pid_t process_ = 0;
};

}  // namespace hotstart::os
