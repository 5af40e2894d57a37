#pragma once

// Quantities and text, for people to read.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace hotstart {

/// `1,234,567`
std::string readable_count(std::uint64_t count);
/// `512 B`, `1.5 KiB`, `120 MiB`
std::string readable_size(std::uint64_t bytes);
/// `0.4 ms`, `250 ms`, `1.5 s`, `12 min`, `3.2 h`, `40 days`
std::string readable_duration(std::chrono::duration<double> duration);
/// `just now`, `12 min ago`
std::string readable_age(std::chrono::duration<double> age);

/// `1 hit`, `1,200 hits`
std::string counted(std::uint64_t count, std::string_view noun);

/// `text` as one word of a shell's command, quoted only if it has to be.
std::string shell_word(std::string_view text);

/// `text` with nothing that a terminal would act on: control characters, marks that reorder text
/// and bytes that are not UTF-8 become `\xNN`.
std::string printable(std::string_view text);

/// The start of `text` that fits in `size` bytes, without half a character at its end.
std::string_view first_bytes(std::string_view text, std::size_t size) noexcept;

}  // namespace hotstart
