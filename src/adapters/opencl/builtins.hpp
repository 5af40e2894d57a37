#pragma once

// The headers and the bitcode that a driver adds to every program. PoCL and Mesa keep them as
// files, in places that their library spells out. The others have them inside their libraries.

#include <optional>
#include <string>

#include "hotstart/value.hpp"

namespace hotstart::opencl {

struct Builtins {
  /// For a key: each file's name and content, wherever the driver is installed. Unset for a
  /// driver that has none.
  std::optional<Value> files;
  /// Why the driver may compile with something else, if there is a reason.
  std::string obstacle;
};

/// As they are now. `library` is the path by which the driver was loaded.
Builtins builtins_of(const std::string& library);

}  // namespace hotstart::opencl
