#pragma once

// Ed25519 keys as people pass them around: a label, then 64 hexadecimal digits.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/encoding/wire.hpp"

namespace hotstart::settings {

using KeyBytes = std::array<std::uint8_t, 32>;

constexpr std::string_view kPublicKeyLabel = "ed25519:";
constexpr std::string_view kSecretKeyLabel = "ed25519-secret:";

inline std::optional<KeyBytes> parse_key_text(std::string_view label, std::string_view text) {
  if (!text.starts_with(label)) return std::nullopt;
  return wire::from_hex<KeyBytes>(text.substr(label.size()));
}

inline std::string key_text(std::string_view label, const KeyBytes& key) {
  return std::string(label) + wire::hex(wire::bytes_of(key));
}

}  // namespace hotstart::settings
