#pragma once

// Watching what a command does, with ptrace.
//
// The tracer is a process of its own, and the command stays its caller's child, so that its signals
// and its status are as ever. There are two ways to watch:
//
//  - A compiler gets a seccomp filter, and stops only at the calls that name files. That is fast,
//    but a filter is for good: it ends setuid, and without its tracer those calls fail. So the
//    tracer stays as long as any descendant does, and a compile that needs privileges or a tracer
//    of its own is stopped and run again.
//  - Any other program stops at every call. It might not be safe to run twice, and this way the
//    tracer can leave at the first thing that cannot be replayed, before that takes place.
//
// Neither sees which variables a program reads, nor the clock.

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/os/file.hpp"
#include "toolchain/tracer/calls.hpp"
#include "toolchain/tracer/trace.hpp"

namespace hotstart::toolchain {

/// For one command, which starts in this process's working directory.
class Tracer {
 public:
  /// With `knows_input`, the caller answers for what the command reads from its standard input.
  explicit Tracer(bool is_compiler, bool knows_input = false) noexcept;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// False where the system forbids tracing, or something else traces this process's children.
  [[nodiscard]] bool works() const noexcept { return static_cast<bool>(line_); }
  /// For os::Launch::before_exec. Empty unless it works.
  [[nodiscard]] std::function<void()> hook() const;
  /// For another thread, which can so start on the inputs while the command runs: gives `take` most
  /// of the files that it reads, each once. Returns after `end_reads`.
  void follow_reads(const std::function<void(const std::string&)>& take) const;
  void end_reads() const noexcept;
  /// Once the command has ended.
  Trace finish();

 private:
  [[noreturn]] void serve(const os::Fd& line, const os::Fd& reads, bool knows_input) const noexcept;

  std::optional<Filter> filter_;
  os::Fd line_;
  os::Fd reads_;
  pid_t process_ = 0;
};

}  // namespace hotstart::toolchain
