#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace hotstart::settings {

/// The one of `known`, which must not be empty, that a mistyped `name` most likely meant.
std::string_view nearest(std::string_view name, std::span<const std::string_view> known);

/// The same, but nothing if none is near enough to be worth suggesting.
std::optional<std::string_view> likely_meant(std::string_view name,
                                             std::span<const std::string_view> known);

}  // namespace hotstart::settings
