#pragma once

// The preloaded library includes this, so nothing here may need the C++ library at run time.

#include <string_view>

namespace hotstart::toolchain {

/// A program's file name, such as `aarch64-linux-gnu-g++-12`, without its version.
struct ProgramName {
  std::string_view target;
  std::string_view tool;

  constexpr explicit ProgramName(std::string_view name) : target(name) {
    target.remove_suffix(name.size() - (name.find_last_not_of("0123456789.-") + 1));
    tool = target;
    tool.remove_prefix(target.rfind('-') + 1);
    target.remove_suffix(tool.size());
  }

  /// The name under which `adapters_off` knows it. Empty if it is no compiler's.
  [[nodiscard]] constexpr std::string_view compiler() const {
    if (tool == "cc" || tool == "c++" || tool == "g++") return "gcc";
    if (tool == "clang++") return "clang";
    const bool is_known = tool == "gcc" || tool == "clang" || tool == "gfortran" ||
                          tool == "nvcc" || tool == "ptxas" || tool == "hipcc";
    return is_known ? tool : std::string_view();
  }
};

}  // namespace hotstart::toolchain
