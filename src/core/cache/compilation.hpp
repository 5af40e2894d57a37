#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/os/scratch.hpp"
#include "core/cache/core.hpp"
#include "core/cache/thread_turn.hpp"

namespace hotstart::detail {

/// The way from a miss to an entry: wait for other threads, then for other processes, then for
/// other hosts, look again, and only then compile and publish. Its destructor passes the turn on.
class Compilation {
 public:
  Compilation(std::shared_ptr<CacheCore> core, const Query& query);

  /// Returns another's result, or nothing when it is the caller's turn, the wait has run out, or
  /// that result is to be audited.
  std::optional<Entry> await_turn(Lookup first_miss);
  /// In place of `await_turn`, for a hit. It holds no turn, so others go on getting the entry.
  void begin_audit(Lookup hit);

  [[nodiscard]] bool is_audit() const noexcept { return audit_.has_value(); }
  [[nodiscard]] const std::string& miss_reason() const noexcept { return miss_reason_; }
  const std::filesystem::path& scratch();
  Entry publish(const Files& files);

 private:
  class Wait;

  void begin(std::string reason);
  bool look_again(Reach reach);
  /// Each returns with a hit in `lookup_`, with the turn, or when the wait has run out.
  void await_threads(Wait& wait);
  void await_processes(Wait& wait);
  void await_hosts(Wait& wait);
  void await_lease(LeaseRequest& request, Wait& wait, Reach reach);
  /// If the store fails, it drops the request and returns nothing.
  std::optional<lease::Lease::Poll> poll(LeaseRequest& request);

  std::shared_ptr<CacheCore> core_;
  Key key_;
  Options options_;
  Query query_;
  Lookup lookup_;
  std::string miss_reason_;
  os::Duration started_{};
  entry::Start start_;
  std::optional<Audit> audit_;
  std::optional<events::Activity> activity_;

  // Given up in the reverse order: a thread that wakes finds the lease free, and nobody waits for
  // the scratch directory's removal.
  std::optional<os::ScratchDirectory> scratch_;
  std::optional<ThreadTurn> thread_turn_;
  LeaseRequest machine_;
  LeaseRequest fleet_;
};

}  // namespace hotstart::detail
