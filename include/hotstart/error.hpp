#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "hotstart/detail/export.hpp"

namespace hotstart {

/// The base of every exception that Hotstart throws. A fault of the cache itself, such as a damaged
/// file or a full disk, is never one: it is a miss and a warning.
class HOTSTART_API Error : public std::runtime_error {
 public:
  /// Whatever a terminal would act on, line ends included, becomes `\xNN` in `what()`.
  explicit Error(const std::string& message);
  explicit Error(const char* message) : Error(std::string(message)) {}
  /// `lines`, such as a compiler's log, follows the message as it is.
  Error(const std::string& message, std::string_view lines);
};

/// Misuse: a bad setting, a key or an entry beyond the limits, a file that cannot be read.
class HOTSTART_API UsageError : public Error {
 public:
  using Error::Error;
};

/// A compile asked for its own result, directly or through compiles on other threads.
class HOTSTART_API CycleError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// A check throws it to refuse an entry with a reason, which `why` shows. It never reaches the
/// caller.
class HOTSTART_API StaleError : public Error {
 public:
  using Error::Error;
};

/// A compile was needed while `require_hit` is set.
class HOTSTART_API MissError : public Error {
 public:
  using Error::Error;
};

}  // namespace hotstart
