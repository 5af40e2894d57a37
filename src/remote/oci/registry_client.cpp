#include "remote/oci/registry_client.hpp"

#include <fmt/ranges.h>

#include <mutex>
#include <utility>
#include <vector>

#include "hotstart/detail/mutex.hpp"
#include "remote/module/oauth.hpp"
#include "remote/oci/challenge.hpp"

namespace hotstart::net {
namespace {

using Scopes = std::vector<std::string>;

/// Of a token whose service does not say.
constexpr std::uint64_t kUsualTokenSeconds = 60;
/// None, then those of a search that may have begun before the challenge, then fresh ones.
constexpr int kMostLogins = 3;

Credentials basic_credentials(const DockerLogin& login) {
  if (!login.basic.empty()) return {.headers = {"Authorization: Basic " + login.basic}};
  if (!login.password.empty()) return {.login = Login{login.user, login.password}};
  return {};
}

/// For a refresh token. Nothing if the service knows no OAuth.
std::optional<Json> post_for_token(const HttpClient& client, const Challenge& challenge,
                                   const DockerLogin& login, const Scopes& scopes) {
  const std::string fields = encode_fields({{"grant_type", "refresh_token"},
                                            {"refresh_token", login.identity_token},
                                            {"client_id", "hotstart"},
                                            {"service", challenge.service},
                                            {"scope", fmt::to_string(fmt::join(scopes, " "))}});
  try {
    return ask_token_service(client, form_request(challenge.realm, fields));
  } catch (const NoTokenService&) {
    return std::nullopt;
  }
}

Json get_token(const HttpClient& client, const Challenge& challenge, const DockerLogin& login,
               const Scopes& scopes) {
  Request request{
      .url = challenge.realm + (challenge.realm.find('?') == std::string::npos ? '?' : '&') +
             encode_fields({{"service", challenge.service}, {"client_id", "hotstart"}})};
  for (const std::string& scope : scopes) request.url += "&scope=" + percent_encode(scope);
  basic_credentials(login).add_to(request);
  return ask_token_service(client, request);
}

// `issued_at` is by another's clock, so it is not read. A token that is refused is replaced.
Credentials registry_token(const Challenge& challenge, const DockerLogin& login,
                           const std::string& scope, const HttpOptions& options) {
  Scopes scopes{scope};
  for (std::string& other : pieces_of(challenge.scope, ' ')) {
    if (!other.empty() && other != scope) scopes.push_back(std::move(other));
  }
  const HttpClient client(options);
  std::optional<Json> answer;
  if (!login.identity_token.empty()) answer = post_for_token(client, challenge, login, scopes);
  if (!answer) answer = get_token(client, challenge, login, scopes);
  const std::string token = text_of(*answer, "token");
  const std::uint64_t seconds = number_of(*answer, "expires_in");
  return bearer_credentials(token.empty() ? text_of(*answer, "access_token") : token,
                            seconds > 0 ? seconds : kUsualTokenSeconds);
}

Credentials meet(const Challenge& challenge, const OciAddress& address, bool pushes,
                 const HttpOptions& options) {
  if (challenge.scheme.empty()) return {};
  const DockerLogin login = find_docker_login(address.login_name, address.repository);
  if (challenge.scheme != "bearer") return basic_credentials(login);
  try {
    const std::string scope =
        fmt::format("repository:{}:pull{}", address.repository, pushes ? ",push" : "");
    return registry_token(challenge, login, scope, options);
  } catch (const Fault& fault) {
    throw fault.saying(
        fmt::format("cannot get a token: {}. Try `docker login {}`", fault.what(), address.server));
  }
}

}  // namespace

/// The registry's latest challenge, which the search for credentials meets.
struct RegistryClient::Demand {
  detail::Mutex mutex;
  Challenge challenge;
};

RegistryClient::RegistryClient(const OciAddress& address, const remote::StoreOptions& options)
    : address_(address),
      // A proxy would see the secrets that go to this machine without TLS.
      options_{.timeout = options.timeout, .use_proxy = !is_loopback("http://" + address.server)},
      tls_(options_.use_proxy ? std::optional(true) : std::nullopt),
      demand_(std::make_shared<Demand>()),
      session_({"registry's credentials", "Docker's credential helper", options.timeout,
                [demand = demand_, address, pushes = options.file_mode != 0, http = options_] {
                  std::unique_lock lock(demand->mutex);
                  const Challenge challenge = demand->challenge;
                  lock.unlock();
                  return meet(challenge, address, pushes, http);
                }}) {}

Response RegistryClient::send(const HttpClient& client, Request& request,
                              const std::string& place) const {
  if (const auto tls = tls_.load()) return send_over(*tls, client, request, place);
  // A server that wants TLS answers 400, or hangs up.
  try {
    Response response = send_over(false, client, request, place);
    if (response.status != 400) {
      tls_ = false;
      return response;
    }
  } catch (const Fault& fault) {
    if (fault.kind() != Fault::Kind::transient) throw;
  }
  Response response = send_over(true, client, request, place);
  tls_ = true;
  return response;
}

Response RegistryClient::send_over(bool tls, const HttpClient& client, Request& request,
                                   const std::string& place) const {
  const std::string home = origin_of(fmt::format("http{}://{}", tls ? "s" : "", address_.server));
  request.url = is_web_address(place) ? place
                : place.starts_with('/')
                    ? home + place
                    : fmt::format("{}/v2/{}/{}", home, address_.repository, place);
  bool is_home = true;
  std::string last;
  const auto go_to = [&](const std::string& url) {
    last = origin_of(url);
    is_home = is_home && last == home;
    if (url.starts_with("https://") || (!tls && is_confidential(url))) return;
    throw Fault(Fault::Kind::refused, fmt::format("it refers to {}, which has no TLS", last));
  };
  go_to(request.url);
  Request sent = request;
  sent.on_redirect = [&](const Response& response, const std::string& target) {
    go_to(target);
    if (request.on_redirect) request.on_redirect(response, target);
  };
  for (int logins = 1;; ++logins) {
    const auto credentials = session_.credentials();
    if (is_home) credentials->add_to(sent);
    Response response = client.send(sent);
    // Only the registry itself may say where its login goes.
    if (!is_home && (response.status == 401 || response.status == 403)) {
      throw status_fault(request, response,
                         fmt::format("That is from {}, to which it refers", last));
    }
    if (response.status != 401) return response;
    if (logins == kMostLogins || (logins > 1 && !credentials->anonymous())) return response;
    std::unique_lock lock(demand_->mutex);
    demand_->challenge = Challenge::parse(response.header("www-authenticate"));
    lock.unlock();
    session_.discard(credentials);
  }
}

Fault RegistryClient::fault(const Request& request, const Response& response) const {
  const Json answer = parse_json(response.body);
  const Json& errors = member_of(answer, "errors");
  std::string detail =
      errors.is_array() && !errors.empty() ? word_only(text_of(errors.front(), "code")) : "";
  // A registry says so for a moment of a blob that another host is uploading too.
  const bool may_pass =
      response.status == 400 && (detail.ends_with("BLOB_UNKNOWN") || detail == "DIGEST_INVALID");
  if (response.status == 401 || response.status == 403) {
    detail += fmt::format("{}Check the repository's name{}, and try `docker login {}`",
                          detail.empty() ? "" : ". ", response.status == 403 ? " and quota" : "",
                          address_.server);
  }
  const Fault plain = status_fault(request, response, detail);
  return may_pass ? plain.as(Fault::Kind::transient) : plain;
}

}  // namespace hotstart::net
