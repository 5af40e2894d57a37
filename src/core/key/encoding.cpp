#include "core/key/encoding.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "hotstart/error.hpp"

namespace hotstart::key {
namespace {

constexpr std::size_t kDigestBytesShown = 8;

std::string describe_next(wire::Reader& reader, std::size_t depth);

std::string describe_integer(wire::Reader payload) {
  const std::string_view sign = payload.plain<char>() != 0 ? "-" : "";
  const std::string_view magnitude = payload.rest();
  if (magnitude.size() > sizeof(std::uint64_t)) {
    return fmt::format("{}0x{}", sign, wire::hex(magnitude));
  }
  std::uint64_t number = 0;
  for (const char byte : magnitude) number = (number << 8) | static_cast<std::uint8_t>(byte);
  return fmt::format("{}{}", sign, number);
}

std::string describe_float(wire::Reader payload) {
  std::string text = fmt::format("{}", std::bit_cast<double>(payload.plain<std::uint64_t>()));
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string describe_items(wire::Reader payload, bool in_pairs, std::size_t depth) {
  std::string text;
  while (!payload.done()) {
    if (!text.empty()) text += ", ";
    text += describe_next(payload, depth + 1);
    if (in_pairs) text += ": " + describe_next(payload, depth + 1);
  }
  return text;
}

std::string describe_next(wire::Reader& reader, std::size_t depth) {
  if (depth > kMaxDepth) throw wire::Malformed("a value is nested too deeply");
  const char kind = reader.plain<char>();
  wire::Reader payload(reader.string());
  switch (kind) {
    case tag::kNone:
      return "none";
    case tag::kBool:
      return payload.plain<char>() != 0 ? "true" : "false";
    case tag::kInteger:
      return describe_integer(payload);
    case tag::kFloat:
      return describe_float(payload);
    case tag::kText:
      return fmt::format("\"{}\"", payload.rest());
    case tag::kBytes:
      return fmt::format("bytes({})", wire::hex(payload.rest()));
    case tag::kList:
      return fmt::format("[{}]", describe_items(payload, false, depth));
    case tag::kMap:
      return fmt::format("{{{}}}", describe_items(payload, true, depth));
    case tag::kTyped: {
      payload.plain<char>();
      const std::string_view type = payload.string();
      return fmt::format("{}({})", type, describe_next(payload, depth + 1));
    }
    case tag::kFile:
      return fmt::format("file({})", wire::hex(payload.bytes(kDigestBytesShown)));
    case tag::kLong: {
      const std::uint64_t size = payload.number();
      return fmt::format("long({} bytes, {})", size, wire::hex(payload.bytes(kDigestBytesShown)));
    }
    case tag::kConcealed:
      return fmt::format("concealed({})", wire::hex(payload.bytes(kDigestBytesShown / 2)));
    default:
      throw wire::Malformed("a value has an unknown tag");
  }
}

}  // namespace

void check_extent(std::size_t values, std::size_t size) {
  if (size > kMaxValueSize) {
    throw UsageError("a value in a key is over 1 GiB; pass it as a File, or pass its digest");
  }
  if (values > kMaxValues) {
    throw UsageError(fmt::format(
        "a value in a key has more than {} parts, counting each as often as it appears; pass its "
        "digest",
        readable_count(kMaxValues)));
  }
}

std::size_t count_values(std::string_view encoding) {
  std::size_t count = 0;
  for (wire::Reader reader(encoding); !reader.done(); ++count) {
    const char kind = reader.plain<char>();
    const std::uint64_t size = reader.number();
    if (kind != tag::kList && kind != tag::kMap && kind != tag::kTyped) reader.bytes(size);
  }
  return count;
}

Record parse_record(std::string_view bytes) {
  wire::Reader reader(bytes);
  if (reader.bytes(kRecordMagic.size()) != kRecordMagic) throw wire::Malformed("it holds no key");
  Record record{reader.string(), {}};
  while (!reader.done()) {
    const std::string_view name = reader.string();
    const std::string_view from_value = reader.rest();
    const char kind = reader.plain<char>();
    const std::string_view payload = reader.string();
    if (name.empty() && kind == tag::kBytes) {
      record.variant = payload;
      continue;
    }
    record.fields.push_back({name, from_value.substr(0, from_value.size() - reader.rest().size())});
  }
  return record;
}

std::string describe(std::string_view encoding) {
  wire::Reader reader(encoding);
  return describe_next(reader, 0);
}

}  // namespace hotstart::key
