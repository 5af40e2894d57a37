#pragma once

#include <string>

#include "remote/module/json.hpp"

namespace hotstart::net {

/// A JSON Web Token, signed by RS256 with a key in PEM. Throws Fault.
std::string signed_jwt(const Json& claims, const std::string& private_key,
                       const std::string& key_id);

}  // namespace hotstart::net
