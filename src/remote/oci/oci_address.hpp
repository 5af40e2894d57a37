#pragma once

#include <fmt/core.h>

#include <string>

#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"
#include "core/settings/url.hpp"
#include "remote/oci/docker_config.hpp"

namespace hotstart::net {

/// The parts of an `oci://` URL.
struct OciAddress {
  explicit OciAddress(const settings::Url& url)
      : server(settings::lower_case(url.host) +
               (url.port != 0 ? fmt::format(":{}", url.port) : "")),
        login_name(server) {
    std::string_view path = std::string_view(url.path).substr(1);
    repository = take_until(path, ':');
    if (!path.empty()) tag = path;
    if (server == "docker.io" || server == "index.docker.io" || server == "registry-1.docker.io") {
      server = "registry-1.docker.io";
      login_name = kDockerHubLogin;
    }
  }

  /// `host[:port]`
  std::string server;
  /// What Docker's config.json and its helpers call the server.
  std::string login_name;
  std::string repository;
  std::string tag = "hotstart";
};

}  // namespace hotstart::net
