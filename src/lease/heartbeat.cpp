#include "lease/heartbeat.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "hotstart/detail/mutex.hpp"
#include "os/file.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace hotstart::lease {

struct Heartbeat::Task {
  os::Duration interval;
  std::function<void()> beat;
  os::Duration due;
};

class Heartbeat::Scheduler {
 public:
  // Leaked, since its thread may outlive the static destructors.
  static Scheduler& instance() {
    const std::lock_guard lock(mutex);
    static auto* const scheduler = new Scheduler;
    if (std::exchange(scheduler->fork_generation_, os::fork_generation()) !=
        os::fork_generation()) {
      scheduler->tasks_.clear();
      scheduler->running_ = false;
    }
    return *scheduler;
  }

  void add(const std::shared_ptr<Task>& task) {
    const std::lock_guard lock(mutex);
    tasks_.push_back(task);
    if (running_) {
      wake();
    } else {
      running_ = os::attempt([&] { os::start_quiet_thread([this] { run(); }); });
    }
  }

  void remove(const std::shared_ptr<Task>& task) noexcept {
    const std::lock_guard lock(mutex);
    if (std::erase(tasks_, task) > 0 && tasks_.empty()) wake();
  }

 private:
  void wake() noexcept {
    ++changes_;
    os::wake_all(changes_);
  }

  void run() noexcept {
    for (;;) {
      std::unique_lock lock(mutex);
      if (tasks_.empty()) {
        running_ = false;
        return;
      }
      const auto earliest = std::ranges::min_element(tasks_, {}, &Task::due);
      const os::Duration now = os::monotonic_now();
      if ((*earliest)->due > now) {
        const os::Duration pause = std::min((*earliest)->due - now, (*earliest)->interval);
        const std::uint32_t seen = changes_;
        lock.unlock();
        os::wait_on(changes_, seen, pause);
        continue;
      }
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlives the lock.
      const std::shared_ptr<Task> task = *earliest;
      task->due = now + task->interval;
      lock.unlock();
      os::attempt(task->beat);
    }
  }

  static inline constinit detail::Mutex mutex;
  std::uint64_t fork_generation_ = 0;
  std::vector<std::shared_ptr<Task>> tasks_;
  bool running_ = false;
  std::atomic<std::uint32_t> changes_{0};
};

Heartbeat::Heartbeat(os::Duration interval, std::function<void()> beat)
    : task_(
          std::make_shared<Task>(Task{interval, std::move(beat), os::monotonic_now() + interval})) {
  Scheduler::instance().add(task_);
}

Heartbeat::~Heartbeat() { Scheduler::instance().remove(task_); }

}  // namespace hotstart::lease
