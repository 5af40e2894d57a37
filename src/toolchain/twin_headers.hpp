#pragma once

// Under `#pragma once`, gcc takes two files with the same content for one if their times are equal
// too, and clang if they are hard links. torch has such a pair. So a result holds only where its
// twins are alike in the same ways.

#include <vector>

#include "hotstart/cache.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Two names of one file are twins too, since elsewhere they may be copies.
std::vector<Words> twins_among(const Words& sources);

/// Gives the result that condition, if there are twins among these sources.
void record_twin_headers(const Words& sources, Roots& roots, Files& files);

/// What a lookup needs to judge it. The result borrows `roots`.
Options with_twin_check(Options options, const Roots& roots);

}  // namespace hotstart::toolchain
