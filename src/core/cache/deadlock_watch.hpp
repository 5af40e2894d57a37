#pragma once

// A waiter tells those who wait for it, through its flights and leases, the chain of keys that it
// waits for: the one it asked for, and then that holder's chain. So a cycle comes back to each of
// its members, over any mix of threads, processes and hosts, and nobody reads more than the lease
// that it polls anyway.
//
// A compile does not say that it waits for a child process. So a process counts a compile as its
// own if it descends from the holder by a fork made during that compile. An older descendant may be
// a worker of the compile or a mere sibling rank; it waits for as long as the holder does any work.
//
// A false alarm costs a repeated compile.

#include <memory>
#include <optional>
#include <vector>

#include "core/cache/thread_turn.hpp"
#include "core/lease/lease.hpp"
#include "core/lease/process_tree.hpp"

namespace hotstart::detail {

/// Finds out whether one call's wait can never end.
class DeadlockWatch {
 public:
  /// `machine` has this machine's leases, and may be null.
  DeadlockWatch(const Digest& wanted, const lease::LeaseStore* machine) noexcept
      : wanted_(wanted), machine_(machine) {}
  DeadlockWatch(const DeadlockWatch&) = delete;
  DeadlockWatch& operator=(const DeadlockWatch&) = delete;
  ~DeadlockWatch();

  /// Called over and over during the wait. `own` is this call's flight, if it leads one.
  bool is_stuck(const lease::HolderRecord& holder, const SharedFlight* own, os::Duration waited);

 private:
  struct Sample {
    pid_t pid;
    os::Duration time;
    os::Duration processor_time;
  };

  void find_compiles_of_ancestors(const lease::HolderRecord& holder);
  void note_if_ancestor(const Digest& key, const lease::HolderRecord& holder);
  bool is_idle(pid_t holder);

  Digest wanted_;
  const lease::LeaseStore* machine_;
  std::vector<std::shared_ptr<SharedFlight>> told_;
  std::optional<std::vector<lease::Ancestor>> ancestors_;
  /// The keys in whose compiles this process was started.
  lease::KeyChain inherited_;
  bool has_compiling_ancestor_ = false;
  std::optional<Sample> sample_;
};

}  // namespace hotstart::detail
