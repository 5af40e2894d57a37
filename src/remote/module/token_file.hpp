#pragma once

#include <cerrno>
#include <string>

#include "base/os/file.hpp"
#include "core/settings/units.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

inline std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// The text of a file without what an editor puts around it.
inline std::string_view token_in(std::string_view text) noexcept {
  return settings::trim(without_byte_order_mark(text));
}

/// Throws Fault if the file is absent or empty.
inline std::string read_token_file(const std::string& path) {
  constexpr std::size_t kLargestToken = 64 << 10;
  std::string problem = "there is no token in " + path;
  try {
    const auto text = os::read_file(path, kLargestToken);
    if (!text) throw os::Error(ENOENT, "read the token in", path);
    if (const auto token = token_in(*text); !token.empty()) return std::string(token);
  } catch (const os::Error& error) {
    problem = error.what();
  }
  throw Fault(Fault::Kind::refused, problem);
}

}  // namespace hotstart::net
