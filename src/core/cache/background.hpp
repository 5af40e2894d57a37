#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "hotstart/detail/mutex.hpp"
#include "hotstart/entry.hpp"

namespace hotstart::detail {

/// The compiles that Cache::get_or_start has running, each on a thread of its own. A pool would
/// bound the threads, but compiles that start and await others could then exhaust it.
class BackgroundCompiles {
 public:
  BackgroundCompiles() = default;
  BackgroundCompiles(const BackgroundCompiles&) = delete;
  BackgroundCompiles& operator=(const BackgroundCompiles&) = delete;
  /// Waits for them all.
  ~BackgroundCompiles();

  /// Runs `job`, unless one of that name is running. If no thread can be had, it runs here.
  /// Throws CycleError if the running one is the caller.
  std::shared_future<Entry> start(const std::string& name, std::function<Entry()> job);

 private:
  struct State {
    Mutex mutex;
    std::uint64_t fork_generation = 0;
    std::map<std::string, std::shared_future<Entry>> futures;

    /// Needs the mutex. In the child of a fork, the parent's will never be ready.
    std::map<std::string, std::shared_future<Entry>>& running();
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace hotstart::detail
