#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "toolchain/tracer/notices.hpp"
#include "toolchain/tracer/trace.hpp"

namespace hotstart::toolchain {

/// Makes this process the tracer of `process` and of all that it starts. False if it may not be.
bool seize(pid_t process) noexcept;

/// Whether a child of this process can be traced as `follow_tree` would.
bool can_trace(const std::function<bool()>& apply_filter) noexcept;

/// Runs a seized process to its end, and calls `report` once. It returns as soon as what is left of
/// the tree can do without its tracer, who must then exit. With a filter, that is when none is
/// left.
void follow_tree(pid_t root, bool is_filtered, bool knows_input, std::optional<Notices> notices,
                 const Effects::OnRead& on_read, const std::function<void(const Trace&)>& report);

}  // namespace hotstart::toolchain
