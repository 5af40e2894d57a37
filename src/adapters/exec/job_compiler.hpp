#pragma once

#include <string>

#include "adapters/exec/exec.hpp"

namespace hotstart::exec {

/// `execute` for a compiler that a job has started, and that nobody asked to cache. `path` is what
/// was executed, and `words` its arguments from the zeroth on. Wherever the cache has nothing to
/// offer, or the job could tell the difference, this process becomes that compiler.
/// Throws MissError, and os::Error if the compiler can no longer be started.
Result execute_for_job(const std::string& path, const Words& words);

/// Keeps the preloaded library out of this process's key and children. For a single thread.
void leave_preload();

}  // namespace hotstart::exec
