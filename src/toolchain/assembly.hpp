#pragma once

// The files that an assembler reads, which no preprocessor lists.

#include <set>
#include <string>
#include <string_view>

#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// What `.include` and `.incbin` name in `text`, which is assembly or has some in its strings. A
/// name that is not spelled out in one piece is empty.
std::set<std::string> assembled_by(std::string_view text);

/// Records the files of these `names`, those of the sources among `arguments` that no preprocessor
/// reads, and the files that they name in turn. Throws Uncacheable if one cannot be found.
void add_assembled(std::set<std::string> names, const Words& arguments, Words directories,
                   Inputs& inputs);

}  // namespace hotstart::toolchain
