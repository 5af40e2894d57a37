#pragma once

#include <string>
#include <vector>

namespace hotstart::directory {

/// The names and versions, sorted, of the packages that may decide what `program` compiles: those
/// of the Python and conda environments that it may use, the system's compilers, and the GPU
/// driver. Where they are installed does not count. What cannot be read is left out.
std::vector<std::string> installed_packages(const std::string& program);

}  // namespace hotstart::directory
