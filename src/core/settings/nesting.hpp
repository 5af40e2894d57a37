#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace hotstart::settings {

constexpr std::size_t kMaxNesting = 64;

/// The first line of TOML text at which dotted names, arrays and tables nest deeper than
/// kMaxNesting. toml++ recurses once for each level, and sets no limit on a name's parts.
std::optional<std::size_t> line_nested_too_deep(std::string_view text);

}  // namespace hotstart::settings
