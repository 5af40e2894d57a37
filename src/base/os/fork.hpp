#pragma once

// Fork safety rests on one gate: `fork` waits until no thread holds one of Hotstart's mutexes. The
// child closes inherited locks without unlocking them, and drops the parent's flights, uploads and
// connections.

#include <cstdint>

namespace hotstart::os {

/// Grows by one in the child of each fork. State that records it can tell that it was inherited.
std::uint64_t fork_generation() noexcept;

/// Runs `handler` in the child of each later fork, while that child still has one thread and every
/// detail::Mutex is free. Meant for a few process-wide registries; there is no way to remove one.
void on_fork_child(void (*handler)() noexcept);

}  // namespace hotstart::os
