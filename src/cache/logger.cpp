#include "cache/logger.hpp"

#include <memory>
#include <mutex>

#include "encoding/readable.hpp"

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

void detail::Logger::send(LogLevel level, std::string_view message) noexcept {
  std::unique_lock lock(sink_mutex);
  const auto sink = current_sink();
  lock.unlock();
  try {
    if (sink) (*sink)(level, printable(message));
  } catch (...) {
    // A message is never worth a job.
  }
}

bool detail::Logger::is_new(std::string_view topic) {
  const std::lock_guard lock(mutex_);
  return topics_.emplace(topic).second;
}

}  // namespace hotstart
