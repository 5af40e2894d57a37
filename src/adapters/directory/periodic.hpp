#pragma once

#include <functional>
#include <memory>

namespace hotstart::directory {

/// Runs a task on a thread of its own every few seconds, and less often if it takes long.
class Periodic {
 public:
  /// `task` must not throw. Throws os::Error if there is no thread to be had.
  explicit Periodic(std::function<void()> task);
  Periodic(const Periodic&) = delete;
  Periodic& operator=(const Periodic&) = delete;
  /// Waits for a run that is under way. Not for the child of a fork, which has no such thread.
  ~Periodic();

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace hotstart::directory
