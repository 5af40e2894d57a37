#pragma once

#include <string_view>

#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// The prerequisites of all rules in a Makefile fragment such as `cc -MD` writes, in order.
/// Throws Uncacheable for a line that is no rule.
Words parse_depfile(std::string_view text);

}  // namespace hotstart::toolchain
