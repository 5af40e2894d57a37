#pragma once

#include <cerrno>
#include <string>

#include "base/os/file.hpp"
#include "core/settings/units.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

/// The file's text without the space around it. Throws Fault if it is absent or empty.
inline std::string read_token_file(const std::string& path) {
  constexpr std::size_t kLargestToken = 64 << 10;
  std::string problem = "there is no token in " + path;
  try {
    const auto text = os::read_file(path, kLargestToken);
    if (!text) throw os::Error(ENOENT, "read the token in", path);
    if (const auto token = settings::trim(*text); !token.empty()) return std::string(token);
  } catch (const os::Error& error) {
    problem = error.what();
  }
  throw Fault(Fault::Kind::refused, problem);
}

}  // namespace hotstart::net
