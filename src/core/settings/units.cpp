#include "core/settings/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

namespace hotstart::settings {
namespace {

struct Unit {
  std::string_view name;
  std::uint64_t factor;
};

constexpr std::uint64_t kKi = 1024;
constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();

// Largest first, and the spelling that we print before its synonyms.
constexpr auto kSizeUnits = std::to_array<Unit>({
    {"TiB", kKi* kKi* kKi* kKi},
    {"Ti", kKi* kKi* kKi* kKi},
    {"TB", 1'000'000'000'000},
    {"T", 1'000'000'000'000},
    {"GiB", kKi* kKi* kKi},
    {"Gi", kKi* kKi* kKi},
    {"GB", 1'000'000'000},
    {"G", 1'000'000'000},
    {"MiB", kKi* kKi},
    {"Mi", kKi* kKi},
    {"MB", 1'000'000},
    {"M", 1'000'000},
    {"KiB", kKi},
    {"Ki", kKi},
    {"kB", 1000},
    {"k", 1000},
    {"", 1},
    {"B", 1},
    {"bytes", 1},
});
constexpr auto kCountUnits = std::to_array<Unit>({{"M", 1'000'000}, {"k", 1000}, {"", 1}});
constexpr auto kDurationUnits = std::to_array<Unit>({
    {"d", 86'400'000},
    {"day", 86'400'000},
    {"days", 86'400'000},
    {"h", 3'600'000},
    {"hour", 3'600'000},
    {"hours", 3'600'000},
    {"m", 60'000},
    {"min", 60'000},
    {"minute", 60'000},
    {"minutes", 60'000},
    {"s", 1000},
    {"sec", 1000},
    {"second", 1000},
    {"seconds", 1000},
    {"", 1000},
    {"ms", 1},
});

/// With those that come along, unseen, when a value is pasted from a web page or a document.
constexpr auto kSpaces = std::to_array<std::string_view>(
    {" ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"});

/// The size of the space that starts `text`, or 0.
std::size_t leading_space(std::string_view text) noexcept {
  const auto* const space =
      std::ranges::find_if(kSpaces, [&](std::string_view each) { return text.starts_with(each); });
  return space != kSpaces.end() ? space->size() : 0;
}

std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string name = lower_case(trim(text.substr(digits.size())));
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& known) { return lower_case(known.name) == name; });
  if (digits.empty() || unit == units.end()) return std::nullopt;

  const char* const begin = digits.data();
  const char* const end = begin + digits.size();
  std::uint64_t whole = 0;
  if (const auto read = std::from_chars(begin, end, whole); read.ptr == end) {
    if (read.ec != std::errc() || whole > kLargest / unit->factor) return std::nullopt;
    return whole * unit->factor;
  }
  double number = 0;
  const auto read = std::from_chars(begin, end, number);
  if (read.ptr != end || read.ec != std::errc()) return std::nullopt;
  // "1.500" bytes or entries is more likely a thousands separator than a fraction.
  if (unit->factor == 1) return std::nullopt;
  const double scaled = std::round(number * static_cast<double>(unit->factor));
  if (scaled >= static_cast<double>(kLargest)) return std::nullopt;
  return static_cast<std::uint64_t>(scaled);
}

std::string exact_quantity(std::uint64_t value, std::span<const Unit> units) {
  if (value == 0) return "0";
  const auto unit =
      std::ranges::find_if(units, [&](const Unit& known) { return value % known.factor == 0; });
  return fmt::format("{}{}", value / unit->factor, unit->name);
}

}  // namespace

std::string_view trim(std::string_view text) noexcept {
  while (const std::size_t size = leading_space(text)) text.remove_prefix(size);
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trim(text)).empty()) {
    std::size_t size = 1;
    while (size < text.size() && leading_space(text.substr(size)) == 0) ++size;
    words.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return words;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_quantity(text, kSizeUnits);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  return parse_quantity(text, kCountUnits);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto count = parse_quantity(text, kDurationUnits);
  if (!count) return std::nullopt;
  return std::chrono::milliseconds(*count);
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word == "0" || word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string exact_size(std::uint64_t bytes) { return exact_quantity(bytes, kSizeUnits); }

std::string exact_duration(std::chrono::milliseconds duration) {
  if (duration.count() < 0) return fmt::format("{}ms", duration.count());
  return exact_quantity(duration.count(), kDurationUnits);
}

}  // namespace hotstart::settings
