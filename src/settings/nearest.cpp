#include "settings/nearest.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "settings/units.hpp"

namespace hotstart::settings {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view name, std::span<const std::string_view> known) {
  const std::string typed = lower_case(name.substr(0, 64));
  // A known name inside a longer one, as in "cache_dir", is as near as a slip of two letters.
  return std::ranges::min(known, {}, [&](std::string_view candidate) {
    const std::size_t distance = edit_distance(typed, candidate);
    return typed.find(candidate) != std::string::npos ? std::min<std::size_t>(distance, 2)
                                                      : distance;
  });
}

}  // namespace hotstart::settings
