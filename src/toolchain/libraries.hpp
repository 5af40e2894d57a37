#pragma once

#include <string>

#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Empty for a script, a static program and a program of another word size.
std::string dynamic_loader_of(const std::string& path);

/// Records a program and the shared libraries that it loads, as its dynamic loader lists them.
/// The program itself does not run.
void add_program(const std::string& path, Inputs& inputs);

/// Records the libraries that a linker's `-l` options find, each place that it tries first, and the
/// files that linker scripts and thin archives refer to. Returns the names that it did not find.
Words add_linked_libraries(const Words& command, Inputs& inputs);

}  // namespace hotstart::toolchain
