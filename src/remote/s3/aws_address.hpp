#pragma once

// Where requests to AWS go.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace hotstart::net {

/// Whether it can be one part of a host's name, as a region must.
inline bool is_host_label(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  });
}

inline std::string aws_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

/// Ends with a slash. `endpoint` is empty for AWS itself, whose certificates cover no bucket with a
/// dot in its name.
inline std::string bucket_url(std::string_view endpoint, std::string_view bucket,
                              std::string_view region) {
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  if (!endpoint.empty()) return fmt::format("{}/{}/", endpoint, bucket);
  if (is_host_label(bucket)) return fmt::format("https://{}.{}/", bucket, aws_host("s3", region));
  return fmt::format("https://{}/{}/", aws_host("s3", region), bucket);
}

/// Whether a container's token may go to this `scheme://host:port`: over TLS, or to this machine
/// or the agent of ECS or EKS.
inline bool is_container_agent(std::string_view origin) {
  constexpr std::string_view kPlain = "http://";
  if (!origin.starts_with(kPlain)) return origin.starts_with("https://");
  origin.remove_prefix(kPlain.size());
  const std::string_view host =
      origin.substr(0, origin.starts_with('[') ? origin.find(']') + 1 : origin.find(':'));
  constexpr auto kAgents = std::to_array<std::string_view>(
      {"localhost", "[::1]", "169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"});
  return std::ranges::count(kAgents, host) > 0 ||
         (host.starts_with("127.") &&
          host.find_first_not_of("0123456789.") == std::string_view::npos);
}

}  // namespace hotstart::net
