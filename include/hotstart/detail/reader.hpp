#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "hotstart/detail/export.hpp"
#include "hotstart/detail/handle.hpp"

namespace hotstart::detail {

inline constexpr std::size_t kCacheLine = 64;

/// What a hit needs from its thread. A record outlives its thread and passes to a later one.
struct Reader {
  /// The pin to try first.
  Pin* pin = nullptr;
  /// This thread's share of the hits of each table, by the table's counter.
  std::atomic<std::uint64_t>* hits = nullptr;
  /// Tables whose counter is below this may pin inline. 0 where a pin needs a real fence.
  std::atomic<std::size_t> inline_limit{0};
};

/// Never null. The TLS model is left to the compiler: initial-exec would be a little faster in a
/// shared object, but can make its `dlopen` fail.
HOTSTART_API extern constinit thread_local Reader* this_reader;

}  // namespace hotstart::detail
