#include "core/lease/heartbeat.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/thread.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::lease {

struct Heartbeat::Task {
  os::Duration interval;
  std::function<void()> beat;
  os::Duration due;
  bool beating = false;
};

// One idle thread waits for the next beat that is due. As it begins that beat it starts another
// thread to wait for the rest, and of two idle threads one ends.
class Heartbeat::Scheduler {
 public:
  // Leaked, since its thread may outlive the static destructors.
  static Scheduler& instance() {
    const std::lock_guard lock(mutex);
    static auto* const scheduler = new Scheduler;
    if (std::exchange(scheduler->fork_generation_, os::fork_generation()) !=
        os::fork_generation()) {
      scheduler->tasks_.clear();
      scheduler->threads_ = scheduler->idle_ = 0;
    }
    return *scheduler;
  }

  void add(const std::shared_ptr<Task>& task) {
    const std::lock_guard lock(mutex);
    tasks_.push_back(task);
    wake();
    keep_watch();
  }

  void remove(const std::shared_ptr<Task>& task) noexcept {
    const std::lock_guard lock(mutex);
    if (std::erase(tasks_, task) > 0 && tasks_.empty()) wake();
  }

  void hasten(Task& task) {
    const std::lock_guard lock(mutex);
    task.due = os::Duration::zero();
    wake();
  }

 private:
  void wake() noexcept {
    ++changes_;
    os::wake_all(changes_);
  }

  /// Null if every task is beating.
  [[nodiscard]] std::shared_ptr<Task> next_task() const {
    const auto first = std::ranges::min_element(
        tasks_, {}, [](const auto& task) { return std::pair(task->beating, task->due); });
    return first != tasks_.end() && !(*first)->beating ? *first : nullptr;
  }

  void keep_watch() noexcept {
    if (idle_ > 0 || threads_ == kMostThreads || !next_task()) return;
    const bool started = os::attempt([&] {
      os::start_quiet_thread([this] {
        while (serve()) continue;
      });
    });
    if (!started) return;
    ++threads_;
    ++idle_;
  }

  /// One wait or one beat. False if this thread is to end.
  bool serve() noexcept {
    std::shared_ptr<Task> task;  // It may be the last owner, so it outlives the lock.
    std::unique_lock lock(mutex);
    task = next_task();
    const os::Duration now = os::monotonic_now();
    if (!task || (task->due > now && idle_ > 1)) {
      --threads_;
      --idle_;
      return false;
    }
    if (task->due > now) {
      const os::Duration pause = std::min(task->due - now, task->interval);
      const std::uint32_t seen = changes_;
      task.reset();  // Or its lease's file would stay open, and locked, for the whole pause.
      lock.unlock();
      os::wait_on(changes_, seen, pause);
      return true;
    }
    task->due = now + task->interval;
    task->beating = true;
    --idle_;
    keep_watch();
    lock.unlock();
    os::attempt(task->beat);
    lock.lock();
    task->beating = false;
    ++idle_;
    wake();
    return true;
  }

  static constexpr int kMostThreads = 64;

  static inline constinit detail::Mutex mutex;
  std::uint64_t fork_generation_ = 0;
  std::vector<std::shared_ptr<Task>> tasks_;
  int threads_ = 0;
  int idle_ = 0;
  std::atomic<std::uint32_t> changes_{0};
};

Heartbeat::Heartbeat(os::Duration interval, std::function<void()> beat)
    : task_(
          std::make_shared<Task>(Task{interval, std::move(beat), os::monotonic_now() + interval})) {
  Scheduler::instance().add(task_);
}

Heartbeat::~Heartbeat() { Scheduler::instance().remove(task_); }

void Heartbeat::follow(Needs& needs) const {
  needs.on_change([weak = std::weak_ptr(task_)] {
    if (const auto task = weak.lock()) Scheduler::instance().hasten(*task);
  });
}

}  // namespace hotstart::lease
