#pragma once

#include <string_view>

#include "exec/words.hpp"

namespace hotstart::exec {

/// The prerequisites of all rules in a Makefile fragment such as `cc -MD` writes, in order.
/// Throws Uncacheable for a line that is no rule.
Words parse_depfile(std::string_view text);

}  // namespace hotstart::exec
