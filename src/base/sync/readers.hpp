#pragma once

#include <cstddef>
#include <cstdint>

#include "hotstart/detail/handle.hpp"

namespace hotstart::detail {

/// Reserves an index into every thread's `Reader::hits`. Its sum does not start from zero.
std::size_t open_counter();
void close_counter(std::size_t counter) noexcept;
/// The sum over all threads, past and present.
std::uint64_t read_counter(std::size_t counter) noexcept;

struct FreePin {
  Pin* pin = nullptr;
  /// The thread's last pin, which must be given back before the lookup returns.
  bool spare = false;
};

/// Sets this thread up to count in `counter`, and finds it a clear pin. There is none for a thread
/// that is exiting or out of memory.
FreePin find_free_pin(std::size_t counter) noexcept;

/// Starts at 1, and grows each time that all readers are fenced.
std::uint64_t fence_round() noexcept;

/// Drops a table's reference to each of a list of nodes that can no longer be found in it.
void retire(Node* first) noexcept;

}  // namespace hotstart::detail
