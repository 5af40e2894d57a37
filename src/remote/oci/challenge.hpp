#pragma once

#include <string>
#include <string_view>

#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"

namespace hotstart::net {

/// A header such as `WWW-Authenticate: Bearer realm="https://host/token",service="registry"`.
struct Challenge {
  /// In lower case.
  std::string scheme{};
  std::string realm{};
  std::string service{};
  std::string scope{};

  static Challenge parse(std::string_view text) {
    Challenge challenge{settings::lower_case(take_until(text, ' '))};
    while (!text.empty()) {
      const std::string name = settings::lower_case(settings::trim(take_until(text, '=')));
      const std::string value = take_value(text);
      if (name == "realm") challenge.realm = value;
      if (name == "service") challenge.service = value;
      if (name == "scope") challenge.scope = value;
    }
    return challenge;
  }

 private:
  /// Removes the comma after it too.
  static std::string take_value(std::string_view& text) {
    text = settings::trim(text);
    if (!text.starts_with('"')) return std::string(settings::trim(take_until(text, ',')));
    std::string value;
    std::size_t at = 1;
    for (; at < text.size() && text[at] != '"'; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      value += text[at];
    }
    text.remove_prefix(at);
    take_until(text, ',');
    return value;
  }
};

}  // namespace hotstart::net
