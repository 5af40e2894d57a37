#include "core/cache/uploads.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/thread.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::detail {

struct Uploads::Batch {
  os::Duration patience;
  std::function<void(std::size_t)> on_abandon;
};

namespace {

constexpr int kUploadThreads = 4;
constexpr std::uint64_t kWaitingMemory = std::uint64_t{256} << 20;
/// Each may hold a lease, a mapping or a descriptor.
constexpr std::size_t kWaitingUploads = 4096;

constinit Mutex upload_mutex;
/// While there are jobs, one more than the fork generation that they belong to.
constinit std::atomic<std::uint64_t> uploading_generation{0};

class UploadQueue {
 public:
  struct Job {
    std::shared_ptr<Uploads::Batch> batch;
    Digest key;
    std::uint64_t memory;
    std::function<void()> send;
    bool running = false;
    bool abandoned = false;
  };

  /// Null until `create`. Leaked, as is the parent's in a child: its jobs are not ours to end.
  static UploadQueue* current(bool create) {
    static constinit UploadQueue* queue = nullptr;
    static constinit std::atomic<bool> registered{false};
    // Late, so that it runs before the destructors of whatever the uploads use.
    if (create && !registered.exchange(true))
      static_cast<void>(std::atexit([] { Uploads::finish_all(); }));
    const std::lock_guard lock(upload_mutex);
    if (queue != nullptr && queue->fork_generation_ == os::fork_generation()) return queue;
    return create ? queue = new UploadQueue(queue) : nullptr;
  }

  bool add(Job job) {
    std::unique_lock lock(upload_mutex);
    if (jobs_.size() >= kWaitingUploads || memory_ >= kWaitingMemory) return false;
    memory_ += job.memory;
    jobs_.push_back(std::move(job));
    uploading_generation = fork_generation_ + 1;
    if (threads_ == kUploadThreads) return true;
    ++threads_;
    lock.unlock();
    if (!os::attempt([&] { os::start_quiet_thread([this] { work(); }); })) work();
    return true;
  }

  /// For all batches if `batch` is null. Once `is_wanted` is false, nothing is waited for.
  void finish(const Uploads::Batch* batch, const std::function<bool()>& is_wanted) {
    const os::Duration start = os::monotonic_now();
    std::map<std::shared_ptr<Uploads::Batch>, std::size_t> abandoned;
    for (bool wanted = true;; wanted = !is_wanted || is_wanted()) {
      std::unique_lock lock(upload_mutex);
      const os::Duration waited = os::monotonic_now() - start;
      bool any_left = false;
      for (Job& job : jobs_) {
        if (job.abandoned || (batch != nullptr && job.batch.get() != batch)) continue;
        job.abandoned = !wanted || waited >= job.batch->patience;
        if (job.abandoned) ++abandoned[job.batch];
        any_left = any_left || !job.abandoned;
      }
      if (!any_left) break;
      const std::uint32_t seen = ended_;
      lock.unlock();
      os::wait_on(ended_, seen, std::chrono::milliseconds(50));
    }
    for (const auto& [its_batch, count] : abandoned) its_batch->on_abandon(count);
  }

 private:
  explicit UploadQueue(UploadQueue* inherited) noexcept : inherited_(inherited) {}

  /// The first job whose key has none running.
  std::list<Job>::iterator next() {
    std::vector<const Digest*> busy;
    return std::ranges::find_if(jobs_, [&](const Job& job) {
      if (job.running) busy.push_back(&job.key);
      return std::ranges::none_of(busy, [&](const Digest* key) { return *key == job.key; });
    });
  }

  void work() noexcept {
    std::unique_lock lock(upload_mutex);
    for (auto job = next(); job != jobs_.end(); job = next()) {
      job->running = true;
      const bool wanted = !job->abandoned;
      lock.unlock();
      if (wanted) job->send();
      job->send = nullptr;
      lock.lock();
      memory_ -= job->memory;
      jobs_.erase(job);
      if (jobs_.empty()) uploading_generation = 0;
      ++ended_;
      os::wake_all(ended_);
    }
    --threads_;
  }

  [[maybe_unused]] UploadQueue* inherited_;  // Keeps leak checkers quiet.
  std::uint64_t fork_generation_ = os::fork_generation();
  std::list<Job> jobs_;
  std::uint64_t memory_ = 0;
  int threads_ = 0;
  std::atomic<std::uint32_t> ended_{0};
};

}  // namespace

Uploads::Uploads(os::Duration patience, std::function<void(std::size_t)> on_abandon)
    : batch_(std::make_shared<Batch>(Batch{patience, std::move(on_abandon)})) {}

bool Uploads::add(const Digest& key, std::uint64_t memory, std::function<void()> send) {
  return UploadQueue::current(true)->add({batch_, key, memory, std::move(send)});
}

Uploads::~Uploads() {
  if (UploadQueue* const queue = UploadQueue::current(false)) queue->finish(batch_.get(), {});
}

void Uploads::finish_all(const std::function<bool()>& is_wanted) noexcept {
  if (UploadQueue* const queue = UploadQueue::current(false)) queue->finish(nullptr, is_wanted);
}

bool Uploads::none_left() noexcept { return uploading_generation != os::fork_generation() + 1; }

}  // namespace hotstart::detail
