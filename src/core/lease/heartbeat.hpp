#pragma once

#include <functional>
#include <memory>

#include "base/os/clock.hpp"
#include "core/lease/needs.hpp"

namespace hotstart::lease {

/// Calls `beat` at each `interval` for as long as it lives, one call at a time. A slow beat holds
/// up no other's, unless 64 are slow at once. The threads end with the last heartbeat. The child of
/// a fork runs none of its parent's.
///
/// A beat may still be under way after the destructor, so it must own what it uses. What it throws
/// is ignored. If no thread can be had there are no beats, which costs at most a repeated compile.
class Heartbeat {
 public:
  Heartbeat(os::Duration interval, std::function<void()> beat);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  /// It also beats at once whenever `needs` changes.
  void follow(Needs& needs) const;

 private:
  struct Task;
  class Scheduler;

  std::shared_ptr<Task> task_;
};

}  // namespace hotstart::lease
