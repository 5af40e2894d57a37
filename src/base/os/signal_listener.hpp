#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/os/file.hpp"

namespace hotstart::os {

/// A second child of a process that stands in for a job, in the same process group.
///
/// A signal does not say whether it was sent to one process or to many. But nobody addresses the
/// listener alone, so what it gets too was sent to the group, the terminal's foreground, the cgroup
/// or the whole tree, and the job already has it.
///
/// It also does for the job what the stand-in cannot: it passes on SIGKILL and SIGSTOP, and wakes a
/// stand-in that stopped with its job once that job goes on.
///
/// If it cannot be started, or is killed, it has seen nothing.
class SignalListener {
 public:
  /// To be made while all signals are blocked. `words` is the job's command line.
  SignalListener(pid_t job, const std::vector<std::string>& words) noexcept;
  SignalListener(const SignalListener&) = delete;
  SignalListener& operator=(const SignalListener&) = delete;
  ~SignalListener();

  /// 0 if there is none.
  [[nodiscard]] pid_t pid() const noexcept { return process_; }
  /// Readable when it has seen a signal. Negative if there is no listener.
  [[nodiscard]] int descriptor() const noexcept { return line_.get(); }

  /// The numbers of the signals that it got between the last call and this one.
  std::vector<int> take_signals();
  /// Says that the caller is about to stop because the job has. It holds until `take_signals`.
  void announce_stop() const noexcept;
  /// For a caller that has reaped it.
  void forget() noexcept;

 private:
  Fd line_;
  pid_t process_ = 0;
};

}  // namespace hotstart::os
