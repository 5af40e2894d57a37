#pragma once

#include <string>
#include <string_view>

namespace hotstart::toolchain {

/// The content of an ELF file's sections, but for debug information and notes. Anything else is
/// returned as it is.
std::string without_debug_sections(std::string_view elf);

}  // namespace hotstart::toolchain
