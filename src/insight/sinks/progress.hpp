#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/events/event.hpp"

namespace hotstart::sinks {

/// Shows one line to a person. It is called on a thread of its own, and must not throw.
using ProgressWriter = void (*)(std::string_view line);

/// For the Caches that are made from now on. Without one, they show no progress.
void set_progress_writer(ProgressWriter writer) noexcept;

/// How long the latest compile of this title took, if that is known.
using EarlierTime = std::function<std::optional<os::Duration>(const std::string& title)>;

/// A sink that tells of an activity once it has lasted a few seconds, or null if there is no
/// writer. Of those that overlap in a process, it watches only the first: the rest are mostly its
/// parts.
std::shared_ptr<events::Sink> progress_sink(EarlierTime earlier_time);

}  // namespace hotstart::sinks
