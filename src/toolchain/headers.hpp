#pragma once

#include <functional>
#include <string>

#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Records the files that a preprocessor says it `read`, and what its list leaves out: each place
/// in `directories` that it tried first, the answers that `__has_include` got, precompiled headers,
/// and what the assembler includes. Throws Uncacheable if that cannot be known, or if a text asks
/// for the time. `predefined` gives the compiler's own `#define` lines, where a test needs them.
void add_headers(const Words& read, const Words& directories, const Words& arguments,
                 Inputs& inputs, const std::function<std::string()>& predefined = {});

}  // namespace hotstart::toolchain
