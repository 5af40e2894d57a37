#include "adapters/directory/periodic.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/os/clock.hpp"
#include "base/os/thread.hpp"

namespace hotstart::directory {
namespace {

constexpr os::Duration kShortestPause = std::chrono::seconds(2);
constexpr os::Duration kLongestPause = std::chrono::minutes(1);
/// So that the task takes about a percent of one core.
constexpr int kPausePerRun = 100;

}  // namespace

struct Periodic::State {
  std::atomic<std::uint32_t> stopped{0};
  /// Not a detail::Mutex, which would hold up the program's forks during a run.
  std::mutex running;
};

Periodic::Periodic(std::function<void()> task) : state_(std::make_shared<State>()) {
  os::start_quiet_thread([state = state_, task = std::move(task)] {
    for (os::Duration pause = kShortestPause;;) {
      os::wait_on(state->stopped, 0, pause);
      const std::lock_guard lock(state->running);
      if (state->stopped != 0) return;
      const os::Duration start = os::monotonic_now();
      task();
      pause =
          std::clamp(kPausePerRun * (os::monotonic_now() - start), kShortestPause, kLongestPause);
    }
  });
}

Periodic::~Periodic() {
  state_->stopped = 1;
  os::wake_all(state_->stopped);
  const std::lock_guard lock(state_->running);
}

}  // namespace hotstart::directory
