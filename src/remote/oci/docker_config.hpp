#pragma once

#include <string>
#include <string_view>

namespace hotstart::net {

/// The name under which Docker keeps its login to Docker Hub.
constexpr std::string_view kDockerHubLogin = "https://index.docker.io/v1/";

/// What `docker login` has left for one registry. Any part may be empty.
struct DockerLogin {
  /// The program `docker-credential-<helper>` has the rest.
  std::string helper{};
  std::string user{};
  std::string password{};
  /// Those two, as HTTP's basic scheme encodes them.
  std::string basic{};
  /// To be exchanged for tokens.
  std::string identity_token{};

  /// `config` is the text of config.json, and `server` is `host[:port]` or kDockerHubLogin. Throws
  /// wire::Malformed, which repeats nothing of the text.
  static DockerLogin parse(std::string_view config, std::string_view server,
                           std::string_view repository);
};

/// From the file in `$DOCKER_CONFIG` or `~/.docker`, and from the helper that it names. Throws
/// Fault.
DockerLogin find_docker_login(const std::string& server, std::string_view repository);

}  // namespace hotstart::net
