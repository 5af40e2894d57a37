#pragma once

#include <functional>

namespace hotstart::os {

/// Runs `body`, which must not throw, on a detached thread. Throws os::Error if there is none.
void start_thread(std::function<void()> body);

/// `start_thread` for housekeeping: the program's signals are never delivered to it.
void start_quiet_thread(std::function<void()> body);

}  // namespace hotstart::os
