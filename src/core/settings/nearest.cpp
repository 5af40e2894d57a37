#include "core/settings/nearest.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "core/settings/units.hpp"

namespace hotstart::settings {
namespace {

/// Two neighbours that have changed places count as one slip.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({replace, above[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::size_t slips(std::string_view name, std::string_view candidate) {
  const std::string typed = lower_case(name.substr(0, 64));
  const std::size_t distance = edit_distance(typed, candidate);
  if (typed.size() >= 3 && candidate.starts_with(typed)) return std::min<std::size_t>(distance, 1);
  // A known name inside a longer one, as in "cache_dir", is as near as a slip of two letters.
  return typed.find(candidate) != std::string::npos ? std::min<std::size_t>(distance, 2) : distance;
}

}  // namespace

std::string_view nearest(std::string_view name, std::span<const std::string_view> known) {
  return std::ranges::min(known, {},
                          [&](std::string_view candidate) { return slips(name, candidate); });
}

std::optional<std::string_view> likely_meant(std::string_view name,
                                             std::span<const std::string_view> known) {
  const std::string_view candidate = nearest(name, known);
  if (slips(name, candidate) > std::min<std::size_t>(name.size() / 2, 3)) return std::nullopt;
  return candidate;
}

}  // namespace hotstart::settings
