#pragma once

// What a job's descendants print after its end, as `tee` does for a script that logs through it.

#include "base/os/process.hpp"
#include "base/os/spawning.hpp"

namespace hotstart::os {

/// Adds to `outcome` what comes through the pipes of a job that has ended. They get a moment to
/// close. One that does not, as when a server holds it, moves to `outcome`.
void collect_late_output(Pipe& out, Pipe& err, Outcome& outcome);

/// Leaves a process behind for each pipe in `outcome`, which copies it to this process's own stream
/// for as long as anything can write to it.
void pass_on_late_output(const Outcome& outcome) noexcept;

}  // namespace hotstart::os
