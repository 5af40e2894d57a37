// Fork safety rests on one gate. A thread is inside the gate while it holds any detail::Mutex, and
// `fork` closes the gate and waits for it to empty. Unlike locking each mutex before the fork, this
// needs no registry of mutexes and no order among them.

#include "base/os/fork.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "hotstart/detail/mutex.hpp"

namespace hotstart {
namespace {

using Handler = void (*)() noexcept;

constexpr auto kGatePoll = std::chrono::microseconds(50);

std::atomic<std::uint64_t> generation{0};
std::atomic<int> threads_inside{0};
std::atomic<int> forks_waiting{0};
thread_local int mutexes_held = 0;

std::array<std::atomic<Handler>, 16> child_handlers{};
std::atomic<std::size_t> child_handler_count{0};

void enter_gate() {
  if (mutexes_held++ > 0) return;
  for (;;) {
    threads_inside.fetch_add(1);
    if (forks_waiting.load() == 0) return;
    threads_inside.fetch_sub(1);
    while (forks_waiting.load() != 0) std::this_thread::sleep_for(kGatePoll);
  }
}

void leave_gate() noexcept {
  if (--mutexes_held == 0) threads_inside.fetch_sub(1);
}

int own_share() noexcept { return mutexes_held > 0 ? 1 : 0; }

// The forking thread counts as a holder from here on, so that other libraries' fork handlers, and
// ours, can still take a Mutex.
void before_fork() {
  threads_inside.fetch_sub(own_share());
  ++mutexes_held;
  forks_waiting.fetch_add(1);
  while (threads_inside.load() > 0) std::this_thread::sleep_for(kGatePoll);
}

void after_fork_in_parent() {
  --mutexes_held;
  threads_inside.fetch_add(own_share());
  forks_waiting.fetch_sub(1);
}

void after_fork_in_child() {
  generation.fetch_add(1);
  for (const auto& slot : child_handlers) {
    if (const Handler handler = slot.load()) handler();
  }
  --mutexes_held;
  threads_inside.store(own_share());
  forks_waiting.store(0);
}

// Ahead of ordinary static constructors, which may already use a cache.
__attribute__((constructor(200))) void watch_forks() {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace

std::uint64_t os::fork_generation() noexcept { return generation.load(std::memory_order_relaxed); }

void os::on_fork_child(Handler handler) {
  child_handlers.at(child_handler_count.fetch_add(1)).store(handler);
}

void detail::Mutex::lock() {
  enter_gate();
  mutex_.lock();
}

void detail::Mutex::unlock() noexcept {
  mutex_.unlock();
  leave_gate();
}

}  // namespace hotstart
