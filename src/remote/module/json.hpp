#pragma once

// JSON from a server or a file of credentials. What is absent, or of another type, reads as empty.
// Nothing is copied, since a copy of what is deeply nested would exhaust the stack.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/encoding/text.hpp"

namespace hotstart::net {

using Json = nlohmann::json;

/// What is not JSON gives a value of no type.
inline Json parse_json(std::string_view text) { return Json::parse(text, nullptr, false); }

inline const Json& member_of(const Json& object, std::string_view name) {
  static const Json* const none = new Json;
  const auto found = object.find(std::string(name));
  return found != object.end() ? *found : *none;
}

inline std::string text_of(const Json& object, std::string_view name) {
  const Json& member = member_of(object, name);
  return member.is_string() ? member.get<std::string>() : "";
}

/// Some services send a number as text.
inline std::uint64_t number_of(const Json& object, std::string_view name) {
  const Json& member = member_of(object, name);
  if (member.is_number_unsigned()) return member.get<std::uint64_t>();
  return parse_number<std::uint64_t>(text_of(object, name)).value_or(0);
}

}  // namespace hotstart::net
