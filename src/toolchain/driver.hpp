#pragma once

#include <cstdint>
#include <string_view>

#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// The compilers that can say what a command would run and read.
enum class Driver : std::uint8_t { unknown, gcc_or_clang, nvcc };

/// By its file name: `g++`, `aarch64-linux-gnu-gcc-12`, `clang++-19`.
Driver driver_named(std::string_view name);

/// Whether it is one of the compilers of which we know the variables that they read.
bool is_compiler_named(std::string_view name);

/// The text that a command of a driver compiles, without line markers. Throws Uncacheable.
std::string preprocess(Driver driver, const Words& command);

/// Asks the driver of `command`, whose response files are expanded, and records the programs that
/// it runs with their shared libraries, the headers and the linked libraries. This preprocesses the
/// sources, and writes nothing. Throws Uncacheable if the answer could be incomplete.
void add_driver_inputs(Driver driver, const Words& command, Inputs& inputs);

}  // namespace hotstart::toolchain
