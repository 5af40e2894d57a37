#pragma once

// Quantities, rounded for people to read.

#include <chrono>
#include <cstdint>
#include <string>

namespace hotstart::cli {

/// `1,234,567`
std::string readable_count(std::uint64_t count);
/// `512 B`, `1.5 KiB`, `120 MiB`
std::string readable_size(std::uint64_t bytes);
/// `0.4 ms`, `250 ms`, `1.5 s`, `12 min`, `3.2 h`, `40 days`
std::string readable_duration(std::chrono::duration<double> duration);

}  // namespace hotstart::cli
