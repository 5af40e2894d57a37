#pragma once

#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Under `#pragma once`, gcc takes two files with the same content for one if their times are
/// equal too. Throws Uncacheable if that could decide what is compiled from these sources.
void check_twin_headers(const Words& sources);

}  // namespace hotstart::toolchain
