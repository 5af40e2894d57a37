#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "hotstart/detail/export.hpp"

namespace hotstart {

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

using LogSink = std::function<void(LogLevel, std::string_view message)>;

/// Sends this process's messages to `sink`. Without one they are dropped: the library never prints.
/// The sink may be called from several threads at once, and never under one of Hotstart's mutexes.
/// What it throws is ignored.
HOTSTART_API void set_log_sink(LogSink sink);

}  // namespace hotstart
