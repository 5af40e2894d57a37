#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotstart/detail/mutex.hpp"
#include "hotstart/log.hpp"

namespace hotstart::test {

/// The log sink, while it lives.
class LogCapture {
 public:
  LogCapture() {
    set_log_sink([this](LogLevel level, std::string_view message) {
      const std::lock_guard lock(mutex_);
      messages_.emplace_back(level, message);
    });
  }
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture() { set_log_sink({}); }

  [[nodiscard]] std::vector<std::string> warnings() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> found;
    for (const auto& [level, message] : messages_) {
      if (level >= LogLevel::warning) found.push_back(message);
    }
    return found;
  }

  /// At any level.
  [[nodiscard]] bool mentions(std::string_view text) {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(messages_, [&](const auto& message) {
      return message.second.find(text) != std::string::npos;
    });
  }

 private:
  detail::Mutex mutex_;
  std::vector<std::pair<LogLevel, std::string>> messages_;
};

}  // namespace hotstart::test
