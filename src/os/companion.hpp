#pragma once

#include <sys/types.h>

#include <functional>

#include "os/clock.hpp"
#include "os/file.hpp"

namespace hotstart::os {

/// A forked process for work on the side. Unlike a thread, it can be ended at any moment, and its
/// crash is not its owner's. It takes no signals, so it outlasts a Ctrl-C for as long as its owner.
class Companion {
 public:
  /// Waits for at most that long. True once the owner has called `finish`, or has died.
  using AwaitEnd = std::function<bool(Duration)>;

  /// The process ends when `body` does, whatever its other threads are doing. Throws os::Error.
  explicit Companion(const std::function<void(const AwaitEnd&)>& body);
  Companion(const Companion&) = delete;
  Companion& operator=(const Companion&) = delete;
  ~Companion() { finish(Duration::zero()); }

  /// Asks it to end. False if it has not within `patience`, and was killed.
  bool finish(Duration patience) noexcept;

 private:
  /// Nothing is sent over it. Each side sees the other close.
  Fd line_;
  pid_t process_ = 0;
};

}  // namespace hotstart::os
