#pragma once

// Where requests to AWS go.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace hotstart::net {

/// What the settings say of the way to one service.
struct AwsRoute {
  /// Empty for AWS itself. It outranks `fips` and `dual_stack`.
  std::string endpoint{};
  bool fips = false;
  bool dual_stack = false;
  /// `path`, `virtual`, or anything else for whichever suits.
  std::string addressing{};
};

/// The regions that start alike, and their domains.
struct AwsPartition {
  std::string_view start;
  std::string_view domain;
  std::string_view dual_stack_domain;
};

inline const AwsPartition& partition_of(std::string_view region) {
  static constexpr auto kPartitions = std::to_array<AwsPartition>({
      {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"},
      {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu"},
      {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov"},
      {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud"},
      {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"},
      {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"},
      {"", "amazonaws.com", "api.aws"},
  });
  return *std::ranges::find_if(kPartitions,
                               [&](const auto& each) { return region.starts_with(each.start); });
}

/// Whether it can be one part of a host's name, as a region must.
inline bool is_host_label(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  });
}

/// The `zone` of `name--zone--x-s3`, which is a bucket of S3 Express. Empty for any other.
inline std::string_view express_zone(std::string_view bucket) {
  constexpr std::string_view kSuffix = "--x-s3";
  if (!bucket.ends_with(kSuffix)) return {};
  bucket.remove_suffix(kSuffix.size());
  const std::size_t at = bucket.rfind("--");
  return at != std::string_view::npos ? bucket.substr(at + 2) : std::string_view();
}

inline std::string sts_url(const AwsRoute& route, std::string_view region) {
  if (!route.endpoint.empty()) return route.endpoint;
  // In GovCloud the usual name is the one for FIPS.
  const bool says_fips = route.fips && (route.dual_stack || !region.starts_with("us-gov-"));
  const AwsPartition& partition = partition_of(region);
  return fmt::format("https://sts{}.{}.{}", says_fips ? "-fips" : "", region,
                     route.dual_stack ? partition.dual_stack_domain : partition.domain);
}

/// Ends with a slash.
inline std::string bucket_url(const AwsRoute& route, std::string_view bucket,
                              std::string_view region) {
  const std::string_view zone = express_zone(bucket);
  std::string url = route.endpoint;
  bool in_host = !zone.empty() || route.addressing == "virtual";
  if (url.empty()) {
    url = fmt::format("https://s3{}{}{}{}{}.{}.{}", zone.empty() ? "" : "express",
                      route.fips ? "-fips" : "", zone.empty() ? "" : "-", zone,
                      route.dual_stack ? ".dualstack" : "", region, partition_of(region).domain);
    // AWS's certificates cover no bucket with a dot in its name.
    in_host = !zone.empty() || (route.addressing != "path" && is_host_label(bucket));
  }
  while (url.ends_with('/')) url.pop_back();
  const std::size_t start = std::min(url.find("://") + 3, url.size());
  const std::string host = url.substr(start, url.find_first_of(":/", start) - start);
  const bool is_numeric =
      host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos;
  if (!in_host || is_numeric) return fmt::format("{}/{}/", url, bucket);
  return url.insert(start, fmt::format("{}.", bucket)) + '/';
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
