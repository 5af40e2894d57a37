#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::directory {

/// Empty if the directory cannot be read.
std::vector<std::string> names_in(const std::filesystem::path& directory);

/// Whether a package, a program or a library is named like a part of a compiler or of a GPU's
/// stack.
bool is_toolchain_name(std::string_view name);

/// The names and versions, sorted, of the packages that may decide what `program` compiles: those
/// of the Python and conda environments that it may use, the system's compilers, and the GPU
/// driver. Where they are installed does not count. What cannot be read is left out.
std::vector<std::string> installed_packages(const std::string& program);

/// The directories from which those environments import what no version stands for.
std::vector<std::string> editable_sources(const std::string& program);

}  // namespace hotstart::directory
