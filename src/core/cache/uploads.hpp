#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/os/clock.hpp"
#include "hotstart/key.hpp"

namespace hotstart::detail {

/// One Cache's writes to remotes, which go on behind its callers' backs. A few threads serve the
/// whole process, and end with the last upload. Those of one key run in the order they were added.
/// The child of a fork has none of its parent's, and `exit` waits as `finish_all` does.
class Uploads {
 public:
  struct Batch;

  /// Waiting for them takes at most `patience`. Those that have not begun are then dropped, and
  /// `on_abandon` is told how many had not ended.
  Uploads(os::Duration patience, std::function<void(std::size_t)> on_abandon);
  Uploads(const Uploads&) = delete;
  Uploads& operator=(const Uploads&) = delete;
  /// Waits for this Cache's uploads.
  ~Uploads();

  /// `send` holds on to `memory` bytes, and must not throw. It is destroyed on the thread that runs
  /// it. False if too much is waiting already.
  bool add(const Digest& key, std::uint64_t memory, std::function<void()> send);

  /// Waits for every Cache's, in a process that is about to end, and while `is_wanted` is true.
  static void finish_all(const std::function<bool()>& is_wanted = {}) noexcept;
  /// Whether every Cache's uploads have ended. Safe in a signal handler.
  static bool none_left() noexcept;

 private:
  std::shared_ptr<Batch> batch_;
};

}  // namespace hotstart::detail
