#pragma once

#include <stdexcept>

namespace hotstart::toolchain {

/// Says why a stored result of this compile could later be a wrong hit. It never reaches a user as
/// an error: the compile runs, and its result is used but not stored.
class Uncacheable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hotstart::toolchain
