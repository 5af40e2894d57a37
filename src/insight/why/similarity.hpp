#pragma once

// A few bytes that tell which keys are much alike, so that the nearest of thousands is found
// without reading them. They are stored, so how they are computed is a part of
// docs/reference/format.md.

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "core/key/encoding.hpp"

namespace hotstart::why {

/// Each plain value of a key flips four of its bits, so two sketches differ in about eight bits for
/// each value that was replaced.
using Sketch = std::array<std::uint64_t, 3>;

/// About how many values differ.
inline int distance(const Sketch& a, const Sketch& b) noexcept {
  const int bits =
      std::popcount(a[0] ^ b[0]) + std::popcount(a[1] ^ b[1]) + std::popcount(a[2] ^ b[2]);
  return (bits + 7) / 8;
}

struct Similarity {
  Sketch sketch;
  /// A hash of the name and the function. A key is compared only with those of its family.
  std::uint32_t family;
};

/// The same whether or not the record is concealed. Throws wire::Malformed.
Similarity similarity_of(std::string_view record);

}  // namespace hotstart::why
