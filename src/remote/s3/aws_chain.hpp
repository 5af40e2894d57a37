#pragma once

#include <pugixml.hpp>
#include <string>

#include "remote/module/credentials.hpp"

namespace hotstart::net {

struct AwsChainOptions {
  /// The URL's. It outranks credentials in the environment.
  std::string profile;
  std::string region;
  os::Duration timeout;
};

/// From the first of these that is set up: the environment, a web identity, the profile, the
/// container's agent, the instance's metadata service. If that one fails this throws Fault,
/// rather than go on as somebody else.
Credentials find_aws_credentials(const AwsChainOptions& options);

/// From the element that STS and S3 Express answer with. Throws Fault, which names `source`.
Credentials aws_credentials_in(pugi::xml_node keys, std::string_view source,
                               std::string_view token_header);

}  // namespace hotstart::net
