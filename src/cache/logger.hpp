#pragma once

#include <fmt/core.h>

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "hotstart/detail/mutex.hpp"
#include "hotstart/log.hpp"

namespace hotstart::detail {

/// One Cache's way to the log sink. A message gets there as one `printable` line.
class Logger {
 public:
  explicit Logger(LogLevel least) noexcept : least_(least) {}

  template <class... Args>
  void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (level >= least_) send(level, fmt::format(format, std::forward<Args>(args)...));
  }

  /// A warning the first time for each `topic`, and a debug message after that.
  template <class... Args>
  void warn_once(std::string_view topic, fmt::format_string<Args...> format, Args&&... args) {
    log(is_new(topic) ? LogLevel::warning : LogLevel::debug, format, std::forward<Args>(args)...);
  }

 private:
  static void send(LogLevel level, std::string_view message) noexcept;
  bool is_new(std::string_view topic);

  LogLevel least_;
  Mutex mutex_;
  std::set<std::string, std::less<>> topics_;
};

}  // namespace hotstart::detail
