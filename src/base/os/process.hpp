#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::os {

class Error;
class Fd;

struct Launch {
  /// The program, found as a shell would find it, and its arguments.
  std::vector<std::string> words;
  /// `NAME=value`, on top of this process's environment.
  std::vector<std::string> environment{};
  bool inherit_input = false;   ///< Otherwise the child reads /dev/null.
  bool inherit_output = false;  ///< Otherwise its stdout and stderr are captured.
  /// The child is killed once it has run for this long.
  std::optional<std::chrono::nanoseconds> time_limit{};
  /// Runs in the child, as the last thing before its program does. It must not throw.
  std::function<void()> before_exec{};
  /// A stand-in calls it with the child's id before the program starts, and again when that has
  /// ended but can still be looked at in /proc. It must not throw.
  std::function<void(int pid)> inspect{};
};

struct Outcome {
  int status = 0;            ///< As a shell reports it: 128 plus the signal, if one ended it.
  int signal = 0;            ///< The signal that ended it, or 0.
  bool interrupted = false;  ///< Its stand-in got a signal that ends a process by default.
  bool timed_out = false;    ///< It was killed for its `time_limit`.
  std::string out{};
  std::string err{};
  /// From a stand-in: the pipes of those two, if a process that it left behind still holds them.
  std::shared_ptr<const Fd> late_out{};
  std::shared_ptr<const Fd> late_err{};
};

/// Runs a child to its end, but not the processes that it leaves behind. Throws os::Error if it
/// cannot be started.
Outcome run(const Launch& launch);

/// A shell's status for a command that `run` could not start: 127 if there is no such program,
/// else 126.
int status_of_failed_start(const Error& error) noexcept;

/// The first executable file of that name in `directories` that `accept`, if given, accepts.
/// A name with a slash is not searched for. Links are not resolved.
std::optional<std::string> find_program(const std::string& name, std::string_view directories,
                                        const std::function<bool(const std::string&)>& accept = {});

/// PATH, or the system's default.
std::string search_path();

/// The value of an environment variable. To a child, an empty one is not the same as none.
std::optional<std::string> variable(const char* name);

}  // namespace hotstart::os
