#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "core/events/event.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::sinks {

/// Puts one Cache's events into words for the process's log, each as one `printable` line.
class Log final : public events::Sink {
 public:
  explicit Log(LogLevel least) noexcept : least_(least) {}

  void take(const events::Event& event) override;
  /// With a `topic`, only the first message has its level, and the rest are for debugging.
  void write(LogLevel level, std::string_view message, std::string_view topic = {});

 private:
  LogLevel least_;
  detail::Mutex mutex_;
  std::set<std::string, std::less<>> topics_;
};

}  // namespace hotstart::sinks
