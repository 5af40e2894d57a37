#pragma once

// The primitives of every stored format: little-endian words, LEB128 numbers, and strings with
// their length in front.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace hotstart::wire {

static_assert(std::endian::native == std::endian::little, "stored words are copied as they are");

/// Stored bytes that are not what their format says.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
concept Plain = std::has_unique_object_representations_v<T>;

template <Plain T>
std::string_view bytes_of(const T& object) noexcept {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

inline std::string_view as_text(std::span<const std::byte> bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void put_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

inline void put_string(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

inline void put_hex(std::string& out, std::string_view bytes) {
  // Arithmetic and not a table, so that it is vectorized: each hit spells out a digest.
  const auto digit = [](std::uint8_t value) {
    return static_cast<char>(value + (value < 10 ? '0' : 'a' - 10));
  };
  out.resize(out.size() + (2 * bytes.size()));
  char* const digits = out.data() + out.size() - (2 * bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<std::uint8_t>(bytes[i]);
    digits[2 * i] = digit(byte >> 4);
    digits[(2 * i) + 1] = digit(byte & 0xf);
  }
}

inline std::string hex(std::string_view bytes) {
  std::string text;
  put_hex(text, bytes);
  return text;
}

inline bool is_hex(std::string_view text) noexcept {
  return std::ranges::all_of(
      text, [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); });
}

/// An array of bytes from exactly as many pairs of lower-case digits.
template <class Bytes>
std::optional<Bytes> from_hex(std::string_view text) noexcept {
  Bytes bytes;
  if (text.size() != 2 * bytes.size() || !is_hex(text)) return std::nullopt;
  const auto digit = [&](std::size_t i) { return text[i] - (text[i] <= '9' ? '0' : 'a' - 10); };
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>((16 * digit(2 * i)) + digit((2 * i) + 1));
  }
  return bytes;
}

/// Consumes bytes from the front. Throws Malformed rather than read past their end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) noexcept : rest_(bytes) {}

  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }

  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) throw Malformed("a record ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <Plain T>
  T plain() {
    std::array<char, sizeof(T)> raw;
    std::memcpy(raw.data(), bytes(raw.size()).data(), raw.size());
    return std::bit_cast<T>(raw);
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = plain<std::uint8_t>();
      if (shift == 63 && byte > 1) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed("a number has more than 64 bits");
  }

  std::string_view string() { return bytes(number()); }

 private:
  std::string_view rest_;
};

}  // namespace hotstart::wire
