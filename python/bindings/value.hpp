#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "hotstart/value.hpp"

namespace hotstart::python {

/// The value of the key field named `field`. Throws TypeError for an object that cannot be in a
/// key, and UsageError beyond the limits; both name the field.
Value to_value(std::string_view field, nanobind::handle object);

}  // namespace hotstart::python
