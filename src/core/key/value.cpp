#include "hotstart/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "core/key/file_digest.hpp"
#include "hotstart/error.hpp"

namespace hotstart {
namespace {

/// As key::big_integer, but built in place, since a lookup by hash makes one each time.
Value small_integer(bool negative, std::uint64_t magnitude) {
  std::array<char, 1 + sizeof magnitude> payload{};
  const auto bytes = std::bit_cast<std::array<char, sizeof magnitude>>(magnitude);
  std::ranges::reverse_copy(bytes, payload.begin() + 1);
  const auto sign = static_cast<std::size_t>(std::countl_zero(magnitude)) / 8;
  payload[sign] = negative ? '\1' : '\0';
  return detail::Access::make<Value>(key::tag::kInteger,
                                     std::string_view(payload.begin() + sign, payload.end()));
}

}  // namespace

Value key::big_integer(bool negative, std::string_view magnitude) {
  magnitude.remove_prefix(std::min(magnitude.find_first_not_of('\0'), magnitude.size()));
  std::string payload(1, negative && !magnitude.empty() ? '\1' : '\0');
  payload += magnitude;
  return detail::Access::make<Value>(tag::kInteger, payload);
}

Value::Value(char tag, std::string_view payload) : encoding_(1, tag) {
  key::check_extent(1, payload.size());
  wire::put_string(encoding_, payload);
}

Value::Value() : Value(key::tag::kNone, {}) {}

Value::Value(const char* text) : Value(text != nullptr ? from_text(text) : Value()) {}

Value::Value(const File& file) {
  auto state = std::make_shared<const detail::FileState>(key::state_of(file));
  *this = Value(key::tag::kFile, wire::bytes_of(state->digest));
  files_.push_back(std::move(state));
}

Value Value::from_text(std::string_view text) { return {key::tag::kText, text}; }

Value Value::from_bytes(std::span<const std::byte> bytes) {
  return {key::tag::kBytes, wire::as_text(bytes)};
}

Value Value::from_bool(bool flag) {
  return {key::tag::kBool, wire::bytes_of(static_cast<char>(flag))};
}

Value Value::from_signed(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return small_integer(number < 0, number < 0 ? 0 - bits : bits);
}

Value Value::from_unsigned(std::uint64_t number) { return small_integer(false, number); }

Value Value::from_double(double number) {
  return {key::tag::kFloat, wire::bytes_of(std::bit_cast<std::uint64_t>(number))};
}

Value Value::from_parts(char tag, std::span<const Value* const> parts) {
  Value whole;
  std::size_t size = 0;
  for (const Value* const part : parts) {
    size += part->encoding_.size();
    whole.depth_ = std::max(whole.depth_, part->depth_);
  }
  key::check_extent(1, size);
  // A value takes two bytes or more, so few fields are worth counting.
  if (size >= 2 * key::kMaxValues) {
    std::size_t values = 1;
    for (const Value* const part : parts) {
      key::check_extent(values += key::count_values(part->encoding_), size);
    }
  }
  if (++whole.depth_ > key::kMaxDepth) {
    throw UsageError(fmt::format("a value in a key is nested more than {} deep", key::kMaxDepth));
  }
  whole.encoding_.assign(1, tag);
  wire::put_number(whole.encoding_, size);
  whole.encoding_.reserve(whole.encoding_.size() + size);
  for (const Value* const part : parts) {
    whole.encoding_ += part->encoding_;
    whole.files_.insert(whole.files_.end(), part->files_.begin(), part->files_.end());
  }
  return whole;
}

Value Value::list(const std::vector<Value>& items) {
  std::vector<const Value*> parts;
  parts.reserve(items.size());
  for (const Value& item : items) parts.push_back(&item);
  return from_parts(key::tag::kList, parts);
}

Value Value::map(std::vector<std::pair<Value, Value>> items) {
  const auto by_key = [](const auto& item) -> const std::string& { return item.first.encoding_; };
  std::ranges::sort(items, {}, by_key);
  if (const auto twice = std::ranges::adjacent_find(items, {}, by_key); twice != items.end()) {
    throw UsageError(
        fmt::format("a map in a key has {:.200} twice", key::describe(by_key(*twice))));
  }
  std::vector<const Value*> parts;
  parts.reserve(2 * items.size());
  for (const auto& [name, value] : items) parts.insert(parts.end(), {&name, &value});
  return from_parts(key::tag::kMap, parts);
}

Value Value::typed(std::string_view type, const Value& value) {
  const Value name = from_text(type);
  return from_parts(key::tag::kTyped, std::array{&name, &value});
}

}  // namespace hotstart
