#pragma once

// Quantities as people type and read them. Parsers ignore letter case and surrounding spaces, and
// return nothing for text that they do not understand or a value that does not fit.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::settings {

std::string_view trim(std::string_view text) noexcept;
std::string lower_case(std::string_view text);
std::vector<std::string_view> split_words(std::string_view text);

/// Bytes. `k`, `M`, `G` and `T` are powers of 1000; `Ki`, `Mi`, `Gi` and `Ti` powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);
std::optional<std::uint64_t> parse_count(std::string_view text);
/// `ms`, `s`, `m`, `h` or `d`. A plain number is seconds.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
std::optional<bool> parse_switch(std::string_view text);

/// The shortest text that parses back to the same value.
std::string exact_size(std::uint64_t bytes);
std::string exact_duration(std::chrono::milliseconds duration);

}  // namespace hotstart::settings
