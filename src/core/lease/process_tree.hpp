#pragma once

// What /proc tells of the processes around a lease's holder. Where it tells nothing, there are no
// ancestors and no times.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/os/clock.hpp"

namespace hotstart::lease {

/// The clock by which the kernel records the start of a process.
std::uint64_t ticks_since_boot();

struct Ancestor {
  pid_t pid = 0;
  /// When it started the child that this process is, or descends from.
  std::uint64_t forked_at = 0;
};

/// Of this process, from its parent up.
std::vector<Ancestor> ancestors();

/// The processor time that a process and all below it have used so far.
std::optional<os::Duration> processor_time_of_tree(pid_t root);

}  // namespace hotstart::lease
