#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/key/encoding.hpp"

namespace hotstart::why {

/// One way in which a key differs from that of a stored entry. Its text may hold any bytes.
struct Difference {
  /// Such as `flags`, `host.cpu` or `shapes[1]`.
  std::string field;
  /// Such as `flags: -O2 -> -O3`.
  std::string text;
  /// The whole values, as `hotstart show` gives them. Unset on the side that lacks the field.
  std::optional<std::string> stored{};
  std::optional<std::string> wanted{};
  /// How many values differ in it.
  std::size_t weight = 1;
};

/// A field that is a hash of others is left out if any other differs. Throws wire::Malformed.
std::vector<Difference> compare(const key::Record& stored, const key::Record& wanted);

}  // namespace hotstart::why
