#pragma once

#include <fmt/core.h>

#include <exception>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "core/events/event.hpp"

namespace hotstart::events {

/// Where one Cache says what happens. Work in the background may hold it for longer than the Cache.
class Stream {
 public:
  /// Messages below `least` are not even worded.
  explicit Stream(LogLevel least) noexcept : least_(least) {}

  /// Before the first event. Sinks get each event in this order.
  void add(std::shared_ptr<Sink> sink) { sinks_.push_back(std::move(sink)); }

  void emit(const Event& event) const {
    for (const auto& sink : sinks_) sink->take(event);
  }

  /// A fault of the named tier.
  void report(std::string_view tier, const std::exception& error) const;

  template <class... Args>
  void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) const {
    if (level >= least_) say(level, {}, fmt::format(format, std::forward<Args>(args)...));
  }

  /// A warning the first time for each `topic`, and a debug message after that.
  template <class... Args>
  void warn_once(std::string_view topic, fmt::format_string<Args...> format, Args&&... args) const {
    say(LogLevel::warning, topic, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void say(LogLevel level, std::string_view topic, std::string_view text) const {
    emit({.kind = Event::Kind::message, .level = level, .topic = topic, .text = text});
  }

  LogLevel least_;
  std::vector<std::shared_ptr<Sink>> sinks_;
};

/// Something that the caller waits for, for as long as this exists.
class Activity {
 public:
  /// `verb` is such as "compiling".
  Activity(const Stream& stream, std::string_view verb, const Key& key) : stream_(stream) {
    stream_.emit({.kind = Event::Kind::began, .key = &key, .text = verb, .activity = this});
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() { stream_.emit({.kind = Event::Kind::ended, .activity = this}); }

 private:
  const Stream& stream_;
};

}  // namespace hotstart::events
