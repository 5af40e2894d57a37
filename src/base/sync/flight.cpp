#include "hotstart/detail/flight.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/os/clock.hpp"
#include "base/os/fork.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/error.hpp"

namespace hotstart::detail {
namespace {

constexpr std::uint32_t kFinished = 1;
constexpr std::uint32_t kHasWaiters = 2;
constexpr os::Duration kWaitSlice = std::chrono::milliseconds(50);

// The system reuses thread ids, and a flight can outlive the thread that made it.
std::uint64_t this_thread_token() {
  static std::atomic<std::uint64_t> next{1};
  thread_local std::uint64_t token = 0;
  if (token == 0) token = next.fetch_add(1, std::memory_order_relaxed);
  return token;
}

}  // namespace

/// The flights of each thread, outermost first, and the flight that each thread waits for.
class WaitGraph {
 public:
  static void add(const Flight& flight) {
    const std::lock_guard lock(mutex);
    threads()[flight.owner_].owns.push_back(&flight);
  }

  static void remove(const Flight& flight) noexcept {
    const std::lock_guard lock(mutex);
    const auto owner = threads().find(flight.owner_);
    if (owner == threads().end()) return;
    std::erase(owner->second.owns, &flight);
    if (owner->second.owns.empty()) threads().erase(owner);
  }

  /// Records for its lifetime that this thread waits for `flight`, or throws CycleError.
  class Edge {
   public:
    explicit Edge(const Flight& flight) {
      const std::lock_guard lock(mutex);
      const auto self = threads().find(this_thread_token());
      if (self == threads().end()) return;  // Nobody can be waiting for this thread.
      refuse_cycle(flight);
      outer_ = std::exchange(self->second.waits_for, &flight);
    }
    Edge(const Edge&) = delete;
    Edge& operator=(const Edge&) = delete;
    ~Edge() {
      const std::lock_guard lock(mutex);
      const auto self = threads().find(this_thread_token());
      if (self != threads().end()) self->second.waits_for = outer_;
    }

   private:
    const Flight* outer_ = nullptr;  // A signal handler run by `on_wait` may wait in turn.
  };

 private:
  struct Thread {
    std::vector<const Flight*> owns;
    const Flight* waits_for = nullptr;
  };

  // Leaked, since other threads may still be compiling at exit.
  static std::unordered_map<std::uint64_t, Thread>& threads() {
    static auto* const table = new std::unordered_map<std::uint64_t, Thread>;
    return *table;
  }

  static void refuse_cycle(const Flight& wanted) {
    std::string chain;
    const Flight* next = &wanted;
    for (std::size_t hops = 0; next != nullptr && !next->over() && hops < threads().size();
         ++hops) {
      const auto owner = threads().find(next->owner_);
      if (owner == threads().end()) return;
      const auto& owns = owner->second.owns;
      for (auto nested = std::ranges::find(owns, next); nested != owns.end(); ++nested) {
        chain += (*nested)->label_ + " -> ";
      }
      if (next->owner_ == this_thread_token()) {
        throw CycleError("a compile needs its own result: " + chain + wanted.label_ +
                         ". Give the inner compile a key of its own");
      }
      next = owner->second.waits_for;
    }
  }

  static inline constinit Mutex mutex;
};

Flight::Flight(std::string label)
    : label_(std::move(label)),
      owner_(this_thread_token()),
      fork_generation_(os::fork_generation()) {
  WaitGraph::add(*this);
}

Flight::~Flight() { finish(); }

void Flight::finish() noexcept {
  if ((state_.load(std::memory_order_acquire) & kFinished) != 0) return;
  WaitGraph::remove(*this);
  if ((state_.fetch_or(kFinished, std::memory_order_acq_rel) & kHasWaiters) != 0) {
    os::wake_all(state_);
  }
}

bool Flight::over() const noexcept {
  return (state_.load(std::memory_order_acquire) & kFinished) != 0 ||
         fork_generation_ != os::fork_generation();
}

bool Flight::wait(std::chrono::nanoseconds limit, const std::function<void()>& on_wait) {
  if (over()) return true;
  const WaitGraph::Edge edge(*this);
  const os::Duration start = os::monotonic_now();
  state_.fetch_or(kHasWaiters, std::memory_order_acq_rel);
  while (!over()) {
    const os::Duration waited = os::monotonic_now() - start;
    if (waited >= limit) return false;
    os::wait_on(state_, kHasWaiters, std::min(limit - waited, kWaitSlice));
    if (on_wait && !over()) on_wait();
  }
  return true;
}

}  // namespace hotstart::detail
