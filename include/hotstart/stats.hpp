#pragma once

#include <cstdint>

namespace hotstart {

/// What one Cache object has done, and what its directory holds. A later release may add fields.
struct Stats {
  std::uint64_t hits = 0;        ///< Lookups that gave an entry, after a wait too.
  std::uint64_t misses = 0;      ///< Lookups that gave none.
  std::uint64_t compiles = 0;    ///< Claims that ended in a publish.
  std::uint64_t waits = 0;       ///< Lookups that waited for another's compile.
  std::uint64_t damaged = 0;     ///< Misses on an entry that failed to verify.
  std::uint64_t stale = 0;       ///< Misses on a key none of whose variants held.
  std::uint64_t rejections = 0;  ///< Calls of Cache::reject.
  std::uint64_t evictions = 0;   ///< Entries dropped from disk to meet the budgets.
  std::uint64_t errors = 0;      ///< Reads, writes and leases that the system refused.
  std::uint64_t entries = 0;  ///< In the directory, from all processes; in memory if there is none.
  std::uint64_t bytes = 0;    ///< Likewise.
  double seconds_compiling = 0;
  double seconds_waiting = 0;
  double seconds_saved = 0;      ///< The compile time of each hit, less any wait for it.
  std::uint64_t audits = 0;      ///< Hits that were compiled as well, and compared.
  std::uint64_t mismatches = 0;  ///< Audits that found a difference.
};

}  // namespace hotstart
