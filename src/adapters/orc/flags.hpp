#pragma once

#include <string>

#include "hotstart/value.hpp"

namespace hotstart::jit::orc {

/// LLVM's global flags that the program has given or assigned to so far.
struct Flags {
  /// By name, with one digest for all that have their defaults.
  Value values;
  /// The name of one that was given or assigned to, and whose value cannot be read, if there is
  /// any.
  std::string unreadable;
};

Flags current_flags();

}  // namespace hotstart::jit::orc
