#include "base/encoding/readable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>
#include <string_view>

#include "base/encoding/text.hpp"

namespace hotstart {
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

bool acts_on_terminal(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
                        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders;
}

/// The length of the character that starts `text`, or 0 if it is malformed or not safe to print.
std::size_t printable_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  if (ones == 1 || ones > 4 || ones > text.size()) return 0;
  const std::size_t length = ones == 0 ? 1 : ones;
  char32_t code = lead & (0x7fU >> ones);
  for (const char byte : text.substr(1, length - 1)) {
    const auto next = static_cast<unsigned char>(byte);
    if (std::countl_one(next) != 1) return 0;
    code = (code << 6U) | (next & 0x3fU);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastOfLength[length] || code > 0x10ffff || surrogate) return 0;
  return acts_on_terminal(code) ? 0 : length;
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

std::string readable_age(std::chrono::duration<double> age) {
  return age.count() < 1 ? "just now" : readable_duration(age) + " ago";
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", readable_count(count), noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && consists_of(text, "+,-./_")) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const std::size_t length = printable_length(text); length != 0) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string_view first_bytes(std::string_view text, std::size_t size) noexcept {
  if (text.size() <= size) return text;
  while (size > 0 && std::countl_one(static_cast<unsigned char>(text[size])) == 1) --size;
  text.remove_suffix(text.size() - size);
  return text;
}

}  // namespace hotstart
