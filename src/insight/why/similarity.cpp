#include "insight/why/similarity.hpp"

#include <algorithm>
#include <string>

#include "base/encoding/checksum.hpp"
#include "core/key/concealment.hpp"
#include "core/key/title.hpp"

namespace hotstart::why {
namespace {

/// Deeper values count as plain ones.
constexpr int kSketchDepth = 4;

std::uint64_t hash_under(std::uint64_t place, std::string_view bytes) noexcept {
  return checksum(wire::bytes_of(std::array{place, checksum(bytes).low})).low;
}

// A list's items count wherever they stand, so that one more flag does not move all the others.
void add_to_sketch(Sketch& sketch, std::uint64_t place, const key::Part& value, int depth) {
  if (!value.has_items() || depth == kSketchDepth) {
    std::uint64_t hash = hash_under(place, value.encoding);
    for (int flip = 0; flip < 4; ++flip, hash >>= 16) {
      const std::uint64_t bit = (hash & 0xffff) % (64 * sketch.size());
      sketch[bit / 64] ^= std::uint64_t{1} << (bit % 64);
    }
    return;
  }
  const std::vector<key::Part> items = value.items();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::uint64_t below =
        value.tag == key::tag::kList ? place : hash_under(place, items[i++].encoding);
    add_to_sketch(sketch, below, items[i], depth + 1);
  }
}

}  // namespace

Similarity similarity_of(std::string_view record) {
  const std::string bytes = key::concealed(record);
  const key::Record parsed = key::parse_record(bytes);
  Sketch sketch{};
  for (const auto& [name, encoding] : parsed.fields) {
    add_to_sketch(sketch, checksum(name).low, key::Part::first_of(encoding), 0);
  }
  return {sketch, static_cast<std::uint32_t>(
                      hash_under(checksum(parsed.name).low, key::function_of(parsed)))};
}

}  // namespace hotstart::why
