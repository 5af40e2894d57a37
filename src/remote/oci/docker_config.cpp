#include "remote/oci/docker_config.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <system_error>

#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "core/settings/settings_file.hpp"
#include "remote/module/credentials.hpp"
#include "remote/module/json.hpp"
#include "remote/module/token_file.hpp"

namespace hotstart::net {
namespace {

/// A file may name a registry with a scheme and a path. This leaves the path in `name`.
std::string take_registry(std::string_view& name) {
  if (const std::size_t at = name.find("://"); at != std::string_view::npos)
    name.remove_prefix(at + 3);
  const std::string host = settings::lower_case(take_until(name, '/'));
  return host == "index.docker.io" || host == "registry-1.docker.io" ? "docker.io" : host;
}

/// Podman keeps a login for each namespace, and Docker leaves empty ones beside a helper.
const Json& setting_for(const Json& by_registry, std::string_view server,
                        std::string_view repository) {
  const Json* best = &member_of(by_registry, server);
  if (!by_registry.is_object()) return *best;
  const std::string registry = take_registry(server);
  std::ptrdiff_t best_fit = best->empty() ? -2 : 0;
  for (const auto& [name, setting] : by_registry.get_ref<const Json::object_t&>()) {
    std::string_view path = name;
    if (take_registry(path) != registry || setting.empty()) continue;
    const bool covers =
        path.empty() || fmt::format("{}/", repository).starts_with(fmt::format("{}/", path));
    if (const std::ptrdiff_t fit = covers ? std::ssize(path) : -1; fit > best_fit) {
      best = &setting;
      best_fit = fit;
    }
  }
  return *best;
}

/// No message quotes what the helper prints, which may hold secrets.
void ask_docker_helper(DockerLogin& login, const std::string& server) {
  const std::string program = "docker-credential-" + login.helper;
  const auto failure = [&](std::string_view problem) {
    return Fault(Fault::Kind::refused,
                 fmt::format("{}, which Docker's config.json names, {}", program, problem));
  };
  if (!os::find_program(program, os::search_path())) throw failure("is not on PATH");
  const os::Outcome outcome =
      os::run({.words = {"/bin/sh", "-c", "exec \"$0\" get <<END\n$1\nEND\n", program, server},
               .time_limit = kHelperPatience});
  if (outcome.timed_out) throw failure("did not end");
  if (outcome.status != 0) {
    if (outcome.out.find("credentials not found") != std::string::npos) return;
    throw failure(fmt::format("exited with {}. To see why, run `echo {} | {} get`", outcome.status,
                              server, program));
  }
  const Json answer = parse_json(outcome.out);
  if (!answer.is_object()) throw failure("did not answer with a JSON object");
  const std::string user = text_of(answer, "Username");
  const std::string secret = text_of(answer, "Secret");
  if (secret.empty()) return;
  login = user == "<token>" ? DockerLogin{.identity_token = secret}
                            : DockerLogin{.user = user, .password = secret};
}

}  // namespace

DockerLogin DockerLogin::parse(std::string_view config, std::string_view server,
                               std::string_view repository) {
  if (token_in(config).empty()) return {};
  const Json document = parse_json(config);
  if (!document.is_object()) throw wire::Malformed("it is not a JSON object in UTF-8");
  const Json& helper = setting_for(member_of(document, "credHelpers"), server, repository);
  const Json& saved = setting_for(member_of(document, "auths"), server, repository);
  DockerLogin login{
      helper.is_string() ? helper.get<std::string>() : text_of(document, "credsStore"),
      text_of(saved, "username"), text_of(saved, "password"), text_of(saved, "auth"),
      text_of(saved, "identitytoken")};
  // The base64 command breaks long lines.
  std::erase_if(login.basic, [](char c) { return c == '\n' || c == '\r'; });
  if (!consists_of(login.basic, "+/=")) throw wire::Malformed("its `auth` is not in base64");
  if (!consists_of(login.helper, "-._")) throw wire::Malformed("its helper has no valid name");
  return login;
}

DockerLogin find_docker_login(const std::string& server, std::string_view repository) {
  const std::string folder = os::environment("DOCKER_CONFIG").value_or("~/.docker");
  if (std::error_code ignored; std::filesystem::is_regular_file(folder, ignored)) {
    throw Fault(Fault::Kind::refused,
                "DOCKER_CONFIG names a file, and must name the folder of config.json");
  }
  const std::string path = folder + "/config.json";
  std::string text;
  // A public repository needs no login, as for a container whose home is another user's.
  os::attempt([&] { text = os::read_file(settings::resolve_path(path), 16 << 20).value_or(""); });
  DockerLogin login;
  try {
    login = DockerLogin::parse(text, server, repository);
  } catch (const wire::Malformed& damage) {
    throw Fault(Fault::Kind::refused, fmt::format("cannot use {}: {}", path, damage.what()));
  }
  if (!login.helper.empty()) ask_docker_helper(login, server);
  return login;
}

}  // namespace hotstart::net
