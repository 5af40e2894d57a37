#pragma once

// The quick way to stop a compiler at a call that only looks.
//
// A stop for ptrace wakes the tracer on another core, and then the program on a third, which costs
// a virtual machine some 30 microseconds. From Linux 6.6 on, seccomp's notifications hand one core
// back and forth instead. They show no result, so calls that change files still stop for ptrace.
//
// Only x86-64 uses them. Drawback: a signal can end the wait for the answer, so the tracer has to
// start such a call again by setting a register.

#include <sys/types.h>

#include <functional>

#include "base/os/file.hpp"
#include "toolchain/tracer/interpreter.hpp"

namespace hotstart::toolchain {

/// In the filtered process: gives the filter's descriptor to the other end of `line`. False if the
/// kernel is too old for the notices to be quick, or `restart_noticed_call` does not know this CPU.
bool send_notices(int descriptor, const os::Fd& line) noexcept;

/// For a thread that has stopped to get a signal. If that ended the wait for a notice's answer, the
/// call starts again after the handler, where it would fail with EINTR.
void restart_noticed_call(pid_t thread);

/// In the tracer.
class Notices {
 public:
  using Handler = std::function<void(pid_t thread, const Interpreter::Request&)>;

  explicit Notices(const os::Fd& line);

  /// Waits for a notice, has it handled, and lets its call go on. Returns true instead if a traced
  /// process may have stopped or ended, or if a signal came.
  bool serve(const Handler& handle);

 private:
  os::Fd stops_;
  os::Fd notices_;
  /// The line until the notices' descriptor has come over it, then that, and in the end none.
  int source_;
};

}  // namespace hotstart::toolchain
