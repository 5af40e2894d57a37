#pragma once

#include <string>

namespace hotstart::toolchain {

/// Whether it is a part of gcc, LLVM, binutils or CUDA, which reads only what its arguments lead
/// to. It must have such a part's name, and hold a text of that part's own code. A wrapper may have
/// the name, and pass on what the part says of its version.
bool is_known_tool(const std::string& path);

}  // namespace hotstart::toolchain
