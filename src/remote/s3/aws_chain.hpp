#pragma once

#include <optional>
#include <string>

#include "base/os/clock.hpp"

namespace hotstart::net {

struct AwsCredentials {
  /// Empty for anonymous access.
  std::string key_id{};
  std::string secret{};
  std::string session_token{};
  /// By the wall clock.
  std::optional<os::Duration> expiry{};
};

struct AwsChainOptions {
  /// The URL's. It outranks credentials in the environment.
  std::string profile;
  std::string region;
  os::Duration timeout;
};

/// From the first of these that is set up: the environment, a web identity, the profile, the
/// container's agent, the instance's metadata service. If that one fails this throws Fault,
/// rather than go on as somebody else.
AwsCredentials find_aws_credentials(const AwsChainOptions& options);

}  // namespace hotstart::net
