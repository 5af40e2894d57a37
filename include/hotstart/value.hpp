#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hotstart/detail/export.hpp"

namespace hotstart {

class Value;

namespace detail {
struct Access;
struct FileState;

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <class T>
concept ByteRange = std::convertible_to<const T&, std::span<const std::byte>>;

template <class T>
concept MapRange = std::ranges::input_range<T> && requires { typename T::mapped_type; };

template <class T>
concept Unordered = requires { typename T::hasher; };

template <class T>
concept ListRange = std::ranges::input_range<T> && !Text<T> && !ByteRange<T> && !MapRange<T> &&
                    !Unordered<T> && !std::same_as<T, std::filesystem::path>;
}  // namespace detail

/// A file that stands for its content. Its path never reaches a key.
class File {
 public:
  explicit File(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

 private:
  std::filesystem::path path_;
};

/// The value of a key's field. Types count: `1`, `1.0`, `true` and `"1"` all differ, as do `0.0`
/// and `-0.0`. Integers of any width, and enums, are equal when their numbers are. Pointers and
/// bare paths do not compile: pass `File(path)` for the content or `path.string()` for the text.
///
/// Constructors throw UsageError beyond the limits in docs/concepts/limits.md.
class HOTSTART_API Value {
 public:
  // Conversions are implicit so that a key reads as a literal.
  // NOLINTBEGIN(google-explicit-constructor)
  Value();  ///< None.
  Value(std::nullptr_t) : Value() {}
  Value(std::nullopt_t /*none*/) : Value() {}
  Value(const char* text);
  template <detail::Text T>
    requires std::is_class_v<T>
  Value(const T& text) : Value(from_text(text)) {}
  template <detail::ByteRange T>
  Value(const T& bytes) : Value(from_bytes(bytes)) {}
  template <std::same_as<bool> T>
  Value(T flag) : Value(from_bool(flag)) {}
  template <std::integral T>
    requires(!std::same_as<T, bool> && sizeof(T) <= sizeof(std::uint64_t))
  Value(T number)
      : Value(std::is_signed_v<T> ? from_signed(static_cast<std::int64_t>(number))
                                  : from_unsigned(static_cast<std::uint64_t>(number))) {}
  template <std::floating_point T>
    requires(!std::same_as<T, long double>)
  Value(T number) : Value(from_double(number)) {}
  template <class T>
    requires std::is_enum_v<T>
  Value(T choice) : Value(static_cast<std::underlying_type_t<T>>(choice)) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}
  template <detail::ListRange T>
  Value(const T& items) : Value(list(std::vector<Value>(std::begin(items), std::end(items)))) {}
  template <detail::MapRange T>
  Value(const T& items) : Value(map({items.begin(), items.end()})) {}
  /// Reads the file now, unless its digest is remembered. Throws UsageError if it cannot.
  Value(const File& file);
  // NOLINTEND(google-explicit-constructor)

  /// Order and boundaries count: `{"-O1", "-g"}` is not `{"-O", "1-g"}`.
  static Value list(const std::vector<Value>& items);
  /// Order does not count. Throws UsageError if a key is repeated.
  static Value map(std::vector<std::pair<Value, Value>> items);
  /// A value of a named type, distinct from the same value of any other type.
  static Value typed(std::string_view type, const Value& value);

  friend bool operator==(const Value& a, const Value& b) noexcept {
    return a.encoding_ == b.encoding_;
  }

 private:
  friend struct detail::Access;

  Value(char tag, std::string_view payload);
  static Value from_text(std::string_view text);
  static Value from_bytes(std::span<const std::byte> bytes);
  static Value from_bool(bool flag);
  static Value from_signed(std::int64_t number);
  static Value from_unsigned(std::uint64_t number);
  static Value from_double(double number);
  static Value from_parts(char tag, std::span<const Value* const> parts);

  std::string encoding_;
  std::vector<std::shared_ptr<const detail::FileState>> files_;
  std::uint32_t depth_ = 0;
};

/// The field for native code: a map of this machine's `arch`, `cpu` features and `libc`.
HOTSTART_API const Value& host();

}  // namespace hotstart
