#include "insight/sinks/progress.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <semaphore>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/thread.hpp"
#include "core/key/title.hpp"

namespace hotstart::sinks {
namespace {

constexpr auto kQuietFor = std::chrono::seconds(3);

constinit std::atomic<ProgressWriter> progress_writer{nullptr};
constinit std::atomic<const void*> watched_activity{nullptr};

class Progress final : public events::Sink {
 public:
  explicit Progress(EarlierTime earlier_time) : earlier_time_(std::move(earlier_time)) {}

  void take(const events::Event& event) override {
    if (event.kind == events::Event::Kind::began) {
      const void* none = nullptr;
      if (watched_activity.compare_exchange_strong(none, event.activity)) {
        os::attempt([&] { watch(event.text, *event.key); });
      }
    } else if (event.kind == events::Event::Kind::ended && watched_activity == event.activity) {
      if (end_) std::exchange(end_, nullptr)->release();
      watched_activity = nullptr;
    }
  }

 private:
  void watch(std::string_view verb, const Key& key) {
    end_ = std::make_shared<std::binary_semaphore>(0);
    os::start_quiet_thread([end = end_, earlier = earlier_time_, verb = std::string(verb), key] {
      if (end->try_acquire_for(kQuietFor)) return;
      os::attempt([&] {
        const std::string title = key::title_of(key);
        const auto time = earlier(title);
        const std::string last =
            time ? fmt::format(", whose last compile took {}", readable_duration(*time)) : "";
        progress_writer.load()(printable(fmt::format("{} {:.160}{}", verb, title, last)));
      });
    });
  }

  EarlierTime earlier_time_;
  /// Only the owner of the watched activity uses it.
  std::shared_ptr<std::binary_semaphore> end_;
};

}  // namespace

void set_progress_writer(ProgressWriter writer) noexcept {
  if (progress_writer.exchange(writer) == nullptr) {
    os::attempt([] { os::on_fork_child([]() noexcept { watched_activity = nullptr; }); });
  }
}

std::shared_ptr<events::Sink> progress_sink(EarlierTime earlier_time) {
  if (progress_writer == nullptr) return nullptr;
  return std::make_shared<Progress>(std::move(earlier_time));
}

}  // namespace hotstart::sinks
