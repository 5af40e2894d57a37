#pragma once

// Running a job so that whoever supervises this process seems to supervise the job.
//
// The job cannot simply take this process's id: its end would then be seen before the work that
// follows it is done. So it is a child in the same process group, and this process stands in for
// it.
//
//  - The job starts with the signal mask, ignored signals, limits and descriptors that we were
//  given.
//  - What is sent to many processes reaches the job by itself. What is sent to this process alone
//    is passed on. A SignalListener tells the two apart.
//  - Either stops when the other does, and the job does not outlive this process.
//  - Every child that ends is reaped, such as the orphans that PID 1 is given.
//
// Drawbacks: a signal that is passed on comes a moment later and from another sender, and the job
// has an id of its own.

#include "base/os/process.hpp"

namespace hotstart::os {

/// Runs the job to its end, whatever `launch.time_limit` says. For the main thread of a program
/// whose other threads block all signals. Throws os::Error if the job cannot be started.
Outcome stand_in(const Launch& launch);

/// `stand_in` for a program that then only tidies up, and ends as the job did. It becomes the job
/// if its limits leave no room for a second process.
///
/// Afterwards, signals stay blocked, but for SIGPIPE, SIGTSTP and those that ask a process to end.
/// If the job has this process's output, then stdin, stdout and all other inherited descriptors are
/// left to the job, SIGPIPE is ignored, and a request to end is met with the job's status.
Outcome hand_over(const Launch& launch);

/// Replaces this process by the job, which gets its input and output. Throws os::Error.
[[noreturn]] void become(const Launch& launch);

/// Ends this process as `signal` would, without a core dump.
[[noreturn]] void die_by(int signal);

}  // namespace hotstart::os
