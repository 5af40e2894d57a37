#pragma once

#include <string_view>

#include "remote/net_module.hpp"

namespace hotstart::net::ed25519 {

settings::KeyBytes public_key(const settings::KeyBytes& secret);
parcel::Signature sign(const settings::KeyBytes& secret, std::string_view message);
bool verify(const settings::KeyBytes& signer, std::string_view message,
            const parcel::Signature& signature);

}  // namespace hotstart::net::ed25519
