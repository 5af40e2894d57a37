#pragma once

#include <span>
#include <string_view>

namespace hotstart::settings {

/// The one of `known`, which must not be empty, that a mistyped `name` most likely meant.
std::string_view nearest(std::string_view name, std::span<const std::string_view> known);

}  // namespace hotstart::settings
