#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::net {

/// Its views are of the text that was parsed.
struct IniSection {
  std::string_view title;
  /// By name in lower case. One that is indented below another is named `outer.inner`.
  std::map<std::string, std::string_view, std::less<>> values{};

  /// Empty if it is not set.
  [[nodiscard]] std::string_view value(std::string_view name) const;
};

/// Reads the files that Python's tools write. Lines that it does not understand are passed over.
std::vector<IniSection> parse_ini(std::string_view text);

}  // namespace hotstart::net
