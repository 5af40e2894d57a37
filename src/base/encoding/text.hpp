#pragma once

// Taking text apart, whatever the locale.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart {

/// Removes and returns what comes before the first `separator`, and removes that too.
inline std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// Empty pieces are kept, but for one after the last `separator`.
inline std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) pieces.emplace_back(take_until(text, separator));
  return pieces;
}

/// Nothing unless all of `text` is a number that fits.
template <class T>
std::optional<T> parse_number(std::string_view text, int base = 10) noexcept {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Whether `c` is one of ASCII's letters and digits, or of `others`.
constexpr bool is_alphanumeric_or(char c, std::string_view others) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         others.find(c) != std::string_view::npos;
}

/// Whether each character is a letter, a digit or one of `others`.
inline bool consists_of(std::string_view text, std::string_view others) noexcept {
  return std::ranges::all_of(text, [&](char c) { return is_alphanumeric_or(c, others); });
}

}  // namespace hotstart
