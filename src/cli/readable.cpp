#include "cli/readable.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>
#include <string_view>

namespace hotstart::cli {
namespace {

struct Unit {
  std::string_view name;
  double in_next;  ///< How many of these make one of the next unit.
};

/// In the first unit that does not round up to a whole one of the next.
std::string in_best_unit(double amount, std::span<const Unit> units) {
  while (units.size() > 1 && std::round(amount) >= units.front().in_next) {
    amount /= units.front().in_next;
    units = units.subspan(1);
  }
  return fmt::format("{:.{}f} {}", amount, amount < 9.95 ? 1 : 0, units.front().name);
}

}  // namespace

std::string readable_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string readable_size(std::uint64_t bytes) {
  constexpr auto kUnits =
      std::to_array<Unit>({{"KiB", 1024}, {"MiB", 1024}, {"GiB", 1024}, {"TiB", 0}});
  if (bytes < 1024) return fmt::format("{} B", bytes);
  return in_best_unit(static_cast<double>(bytes) / 1024, kUnits);
}

std::string readable_duration(std::chrono::duration<double> duration) {
  constexpr auto kUnits =
      std::to_array<Unit>({{"ms", 1000}, {"s", 60}, {"min", 60}, {"h", 24}, {"days", 0}});
  if (duration.count() <= 0) return "0 s";
  return in_best_unit(duration.count() * 1000, kUnits);
}

}  // namespace hotstart::cli
