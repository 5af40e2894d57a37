#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/detail/export.hpp"
#include "hotstart/value.hpp"

namespace hotstart {

namespace detail {
struct KeyData;
}

/// A SHA-256 digest.
using Digest = std::array<std::uint8_t, 32>;

/// Everything that decides a compile's result: a name and named fields, in any order.
/// A key is immutable, and cheap to copy.
///
///     hotstart::Key key("matmul", {{"source", text},
///                                  {"flags", hotstart::Value::list({"-O3", "-g"})},
///                                  {"compiler", hotstart::File(cc)},
///                                  {"host", hotstart::host()}});
class HOTSTART_API Key {
 public:
  struct Field {
    std::string name;
    Value value;
  };

  /// Throws UsageError for an empty or repeated name, and beyond the limits in
  /// docs/concepts/limits.md.
  explicit Key(std::string_view name, const std::vector<Field>& fields = {});

  /// This key with one more field.
  [[nodiscard]] Key with(std::string_view field, const Value& value) const;
  /// An equal key that people are shown with `subject`, such as the model that it is compiled for.
  /// The first 200 bytes are kept, and never leave this machine.
  [[nodiscard]] Key about(std::string_view subject) const;

  [[nodiscard]] std::string_view name() const noexcept;
  [[nodiscard]] const Digest& digest() const noexcept { return digest_; }
  /// The digest as 64 hexadecimal digits, which is how the command line shows it.
  [[nodiscard]] std::string hex() const;

  friend bool operator==(const Key& a, const Key& b) noexcept { return a.digest_ == b.digest_; }

 private:
  friend struct detail::Access;

  explicit Key(std::shared_ptr<const detail::KeyData> data);
  Key(std::shared_ptr<const detail::KeyData> data, const Digest& digest) noexcept
      : data_(std::move(data)), digest_(digest) {}

  std::shared_ptr<const detail::KeyData> data_;
  Digest digest_;
};

}  // namespace hotstart

template <>
struct std::hash<hotstart::Key> {
  std::size_t operator()(const hotstart::Key& key) const noexcept {
    return std::bit_cast<std::array<std::uint64_t, 4>>(key.digest())[0];
  }
};
