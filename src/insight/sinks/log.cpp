#include "insight/sinks/log.hpp"

#include <fmt/core.h>
#include <memory>
#include <mutex>

#include "base/encoding/readable.hpp"
#include "core/key/title.hpp"

namespace hotstart {
namespace {

constinit detail::Mutex sink_mutex;

// Leaked, since other threads may still log at exit.
std::shared_ptr<const LogSink>& current_sink() {
  static auto* const sink = new std::shared_ptr<const LogSink>;
  return *sink;
}

}  // namespace

void set_log_sink(LogSink sink) {
  auto replacement = sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr;
  const std::lock_guard lock(sink_mutex);
  current_sink().swap(replacement);
}

void sinks::Log::take(const events::Event& event) {
  using enum events::Event::Kind;
  if (event.kind == message) {
    write(event.level, event.text, event.topic);
  } else if ((event.kind == miss || event.kind == probe) && least_ <= LogLevel::info) {
    write(LogLevel::info,
          fmt::format("miss on {}: {}", key::label(*event.key), event.cause->in_words()));
  } else if (event.kind == rejected) {
    write(LogLevel::warning,
          fmt::format("the entry of {} was rejected, and will be made again: {}",
                      key::label(*event.key), event.text),
          "rejected");
  } else if (event.kind == audited && !event.text.empty()) {
    write(LogLevel::warning,
          fmt::format("the entry of {} is rejected: {}. Its key may lack an input, or its compiler "
                      "may not be reproducible",
                      key::label(*event.key), event.text));
  } else if (event.kind == fault) {
    write(LogLevel::warning,
          fmt::format("the cache in {} is failing: {}. Compiles go on, but may be repeated",
                      event.topic, event.text),
          event.topic);
  }
}

void sinks::Log::write(LogLevel level, std::string_view message, std::string_view topic) {
  if (!topic.empty()) {
    const std::lock_guard lock(mutex_);
    if (!topics_.emplace(topic).second) level = LogLevel::debug;
  }
  if (level < least_) return;
  std::unique_lock lock(sink_mutex);
  const auto sink = current_sink();
  lock.unlock();
  try {
    if (sink) (*sink)(level, printable(message));
  } catch (...) {
    // A message is never worth a job.
  }
}

}  // namespace hotstart
