#include "core/cache/background.hpp"

#include <chrono>
#include <mutex>
#include <utility>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/thread.hpp"
#include "hotstart/error.hpp"

namespace hotstart::detail {
namespace {

bool is_running(const std::shared_future<Entry>& future) {
  return future.valid() && future.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

/// The job that this thread is running, by its owner's state and its name.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is constant.
constinit thread_local std::pair<const void*, std::string_view> own_job;

}  // namespace

std::map<std::string, std::shared_future<Entry>>& BackgroundCompiles::State::running() {
  if (std::exchange(fork_generation, os::fork_generation()) != os::fork_generation())
    futures.clear();
  return futures;
}

BackgroundCompiles::~BackgroundCompiles() {
  std::unique_lock lock(state_->mutex);
  const auto futures = std::exchange(state_->running(), {});
  lock.unlock();
  for (const auto& [name, future] : futures) future.wait();
}

std::shared_future<Entry> BackgroundCompiles::start(const std::string& name,
                                                    std::function<Entry()> job) {
  if (own_job.first == state_.get() && own_job.second == name) {
    throw CycleError(
        "a compile that get_or_start is running asked for its own result. Give the inner compile "
        "a key of its own");
  }
  const auto promise = std::make_shared<std::promise<Entry>>();
  std::shared_future<Entry> future = promise->get_future().share();
  std::shared_future<Entry> finished;  // It may hold a user's exception, so it dies unlocked.
  {
    const std::lock_guard lock(state_->mutex);
    std::shared_future<Entry>& current = state_->running()[name];
    if (is_running(current)) return current;
    finished = std::exchange(current, future);
  }

  const auto run = [state = state_, name, promise,
                    shared_job = std::make_shared<std::function<Entry()>>(std::move(job))] {
    const auto outer = std::exchange(own_job, {state.get(), name});
    try {
      promise->set_value((*shared_job)());
    } catch (...) {
      promise->set_exception(std::current_exception());
    }
    own_job = outer;
    std::shared_future<Entry> done;
    const std::lock_guard lock(state->mutex);
    if (const auto current = state->running().find(name);
        current != state->futures.end() && !is_running(current->second)) {
      done = std::move(state->futures.extract(current).mapped());
    }
  };
  if (!os::attempt([&] { os::start_thread(run); })) run();
  return future;
}

}  // namespace hotstart::detail
