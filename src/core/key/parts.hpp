#pragma once

#include <string_view>
#include <vector>

#include "base/encoding/wire.hpp"
#include "core/key/encoding.hpp"

namespace hotstart::key {

/// One encoded value, taken apart. Its functions throw wire::Malformed.
struct Part {
  char tag = tag::kNone;
  std::string_view payload;
  std::string_view encoding;

  /// The value at the start of `bytes`.
  static Part first_of(std::string_view bytes) {
    wire::Reader reader(bytes);
    const char tag = reader.plain<char>();
    const std::string_view payload = reader.string();
    return {tag, payload, bytes.substr(0, bytes.size() - reader.rest().size())};
  }

  [[nodiscard]] bool has_items() const noexcept {
    return tag == tag::kList || tag == tag::kMap || tag == tag::kTyped;
  }

  /// A map's are its names and values in turn, and a typed value's its type and its value.
  [[nodiscard]] std::vector<Part> items() const {
    std::vector<Part> parts;
    for (std::string_view rest = payload; !rest.empty();) {
      rest.remove_prefix(parts.emplace_back(first_of(rest)).encoding.size());
    }
    if (tag != tag::kList && parts.size() % 2 != 0) throw wire::Malformed("a value is missing");
    return parts;
  }
};

}  // namespace hotstart::key
