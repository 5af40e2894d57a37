#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <string>
#include <string_view>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "insight/report/history.hpp"

namespace hotstart::report {

/// Any bytes as text, for an element or a quoted attribute.
inline std::string html_text(std::string_view bytes) {
  std::string text;
  for (const char c : printable(bytes)) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    text += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return text;
}

/// For a style. It is always from 0% to 100%.
inline std::string percent(double part, double whole) {
  return fmt::format("{:.3f}%", whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0.0);
}

inline std::string short_key(const Digest& key) {
  return wire::hex(wire::bytes_of(key).substr(0, kKeyBytesKept));
}

/// Not an age, since a page is read long after it is made.
inline std::string utc_minute(os::Duration since_1970) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(since_1970).count();
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  return fmt::format("{}-{:02}-{:02} {:02}:{:02} UTC", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min);
}

}  // namespace hotstart::report
