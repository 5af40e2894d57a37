#pragma once

#include <fmt/core.h>

#include <string>

#include "base/encoding/wire.hpp"
#include "core/entry/format.hpp"
#include "hotstart/key.hpp"

namespace hotstart::net {

/// `v1/`: all that this format version keeps on a web server or in a bucket is below it.
inline std::string format_namespace() { return fmt::format("v{}/", entry::Header::kVersion); }

/// `v1/<2 hex>/<64 hex>`
inline std::string object_name(const Digest& key) {
  const std::string digits = wire::hex(wire::bytes_of(key));
  return fmt::format("{}{}/{}", format_namespace(), digits.substr(0, 2), digits);
}

}  // namespace hotstart::net
