#include "remote/s3/aws_chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "core/settings/units.hpp"
#include "remote/module/oauth.hpp"
#include "remote/module/token_file.hpp"
#include "remote/s3/aws_address.hpp"
#include "remote/s3/aws_profile.hpp"
#include "remote/s3/aws_xml.hpp"

namespace hotstart::net {
namespace {

/// Off AWS nothing answers there, and every process would pay the whole timeout.
constexpr os::Duration kMetadataTimeout = std::chrono::seconds(1);
constexpr std::string_view kSessionHeader = "x-amz-security-token";

[[noreturn]] void no_credentials(std::string_view source, std::string_view problem) {
  throw Fault(Fault::Kind::refused,
              fmt::format("cannot get AWS credentials from {}: {}", source, problem));
}

std::string variable_or_empty(const char* name) { return os::environment(name).value_or(""); }

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string token;
  std::string expiry{};
};

Credentials checked(std::string_view source, const AwsKeys& keys,
                    std::string_view token_header = kSessionHeader) {
  if (keys.id.empty()) no_credentials(source, "there is no access key id");
  if (keys.secret.empty()) no_credentials(source, "there is no secret access key");
  Credentials found{.login = Login{keys.id, keys.secret}, .expiry = parse_time(keys.expiry)};
  if (!keys.expiry.empty() && !found.expiry) no_credentials(source, "the expiration is not a time");
  if (!keys.token.empty()) found.headers = {fmt::format("{}: {}", token_header, keys.token)};
  return found;
}

// No message quotes the text, which may hold secrets.
Credentials from_json(std::string_view source, std::string_view text, const char* token_field) {
  const Json keys = parse_json(text);
  if (!keys.is_object()) no_credentials(source, "the answer is not a JSON object");
  return checked(source, {text_of(keys, "AccessKeyId"), text_of(keys, "SecretAccessKey"),
                          text_of(keys, token_field), text_of(keys, "Expiration")});
}

/// The body of a successful response.
std::string ask(std::string_view source, const HttpClient& client, const Request& request) {
  try {
    Response response = client.send(request);
    if (!response.ok()) throw status_fault(request, response, AwsXml(response.body).error_code());
    return std::move(response.body);
  } catch (const Fault& fault) {
    throw fault.saying(fmt::format("cannot get AWS credentials from {}: {}", source, fault.what()));
  }
}

/// Nothing if the service is there, but must be asked without a token. Its answer cannot reach a
/// container that is more hops away than the instance allows.
std::optional<std::string> metadata_token(const HttpClient& client, const std::string& base) {
  const Request request{.method = "PUT",
                        .url = base + "/latest/api/token",
                        .headers = {"X-aws-ec2-metadata-token-ttl-seconds: 60"}};
  try {
    const Response response = client.send(request);
    if (response.ok()) return response.body;
    if (response.status >= 403 && response.status <= 405) return std::nullopt;
    throw status_fault(request, response);
  } catch (const Unanswered&) {
    return std::nullopt;
  }
}

class AwsChain {
 public:
  explicit AwsChain(const AwsChainOptions& options)
      : options_(options), profile_(options.profile) {}

  [[nodiscard]] Credentials find() const {
    if (options_.profile.empty()) {
      if (auto found = from_environment()) return std::move(*found);
    }
    if (auto found = from_profile()) return std::move(*found);
    if (auto found = from_container()) return std::move(*found);
    return from_instance();
  }

 private:
  [[nodiscard]] std::optional<Credentials> from_environment() const {
    if (const auto key_id = os::environment("AWS_ACCESS_KEY_ID")) {
      return checked("the environment", {*key_id, variable_or_empty("AWS_SECRET_ACCESS_KEY"),
                                         variable_or_empty("AWS_SESSION_TOKEN")});
    }
    const auto token_file = os::environment("AWS_WEB_IDENTITY_TOKEN_FILE");
    if (!token_file) return std::nullopt;
    return from_web_identity(*token_file, variable_or_empty("AWS_ROLE_ARN"),
                             variable_or_empty("AWS_ROLE_SESSION_NAME"));
  }

  [[nodiscard]] Credentials from_web_identity(const std::string& token_file,
                                              const std::string& role,
                                              const std::string& session) const {
    constexpr std::string_view kSource = "the web identity";
    if (role.empty()) no_credentials(kSource, "neither AWS_ROLE_ARN nor role_arn is set");
    const std::string form =
        encode_fields({{"Action", "AssumeRoleWithWebIdentity"},
                       {"Version", "2011-06-15"},
                       {"RoleArn", role},
                       {"RoleSessionName", session.empty() ? "hotstart" : session},
                       {"WebIdentityToken", read_token_file(token_file)}});
    const std::string url = sts_url(profile_.route("sts", "AWS_ENDPOINT_URL_STS"), options_.region);
    if (!is_web_address(url)) {
      no_credentials(kSource, "the endpoint of STS does not start with http:// or https://");
    }
    const HttpClient client(
        {.timeout = options_.timeout, .ca_file = profile_.setting({"AWS_CA_BUNDLE"}, "ca_bundle")});
    const AwsXml answer(ask(kSource, client, form_request(url, form)));
    return aws_credentials_in(
        answer.root().first_element_by_path("AssumeRoleWithWebIdentityResult/Credentials"), kSource,
        kSessionHeader);
  }

  [[nodiscard]] std::optional<Credentials> from_profile() const {
    const std::string source = fmt::format("the profile '{}'", profile_.name());
    const auto has = [&](std::string_view key) { return !profile_.value(key).empty(); };
    if (has("web_identity_token_file")) {
      return from_web_identity(profile_.value("web_identity_token_file"),
                               profile_.value("role_arn"), profile_.value("role_session_name"));
    }
    if (!has("role_arn") && has("aws_access_key_id")) {
      return checked(source,
                     {profile_.value("aws_access_key_id"), profile_.value("aws_secret_access_key"),
                      profile_.value("aws_session_token")});
    }
    if (!has("role_arn") && has("credential_process")) {
      const os::Outcome outcome =
          os::run({.words = {"/bin/sh", "-c", profile_.value("credential_process")},
                   .time_limit = kHelperPatience});
      if (outcome.timed_out) no_credentials(source, "its credential_process did not end");
      if (outcome.status == 0) return from_json(source, outcome.out, "SessionToken");
      no_credentials(source, fmt::format("its credential_process exited with {}", outcome.status));
    }
    if (has("role_arn") || has("sso_session") || has("sso_start_url") || has("login_session")) {
      no_credentials(source, fmt::format("it needs a sign-in or another role. Use a profile with "
                                         "`credential_process = aws configure export-credentials "
                                         "--profile {}`",
                                         profile_.name()));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Credentials> from_container() const {
    constexpr std::string_view kSource = "the container's agent";
    const auto path = os::environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    Request request{.url = path ? "http://169.254.170.2" + *path
                                : variable_or_empty("AWS_CONTAINER_CREDENTIALS_FULL_URI")};
    if (request.url.empty()) return std::nullopt;
    if (!is_container_agent(origin_of(request.url))) {
      no_credentials(kSource, "its address is neither https, nor loopback, nor that of ECS or EKS");
    }
    const auto file = os::environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token =
        file ? read_token_file(*file) : variable_or_empty("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    if (!token.empty()) request.secret_headers = {"Authorization: " + token};
    const HttpClient client({.timeout = options_.timeout, .use_proxy = false});
    return from_json(kSource, ask(kSource, client, request), "Token");
  }

  /// Anonymous where there is no such service, or the instance has no role.
  [[nodiscard]] Credentials from_instance() const {
    constexpr std::string_view kSource = "the instance's metadata";
    if (settings::parse_switch(variable_or_empty("AWS_EC2_METADATA_DISABLED")).value_or(false)) {
      return {};
    }
    std::string base =
        profile_.setting({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}, "ec2_metadata_service_endpoint");
    if (base.empty()) {
      const std::string mode = profile_.setting({"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"},
                                                "ec2_metadata_service_endpoint_mode");
      base = settings::lower_case(mode) == "ipv6" ? "http://[fd00:ec2::254]"
                                                  : "http://169.254.169.254";
    }
    if (base.ends_with('/')) base.pop_back();
    const HttpClient client(
        {.timeout = std::min(options_.timeout, kMetadataTimeout), .use_proxy = false});

    Request request{.url = base + "/latest/meta-data/iam/security-credentials/"};
    try {
      if (const auto token = metadata_token(client, base)) {
        request.secret_headers = {"X-aws-ec2-metadata-token: " + *token};
      } else if (profile_.is_on("AWS_EC2_METADATA_V1_DISABLED", "ec2_metadata_v1_disabled")) {
        return {};
      }
      request.url += settings::trim(ask(kSource, client, request));
    } catch (const Fault& fault) {
      if (fault.kind() == Fault::Kind::transient) throw;
      return {};
    }
    return from_json(kSource, ask(kSource, client, request), "Token");
  }

  const AwsChainOptions& options_;
  AwsProfile profile_;
};

}  // namespace

Credentials find_aws_credentials(const AwsChainOptions& options) {
  return AwsChain(options).find();
}

Credentials aws_credentials_in(pugi::xml_node keys, std::string_view source,
                               std::string_view token_header) {
  return checked(source,
                 {keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                  keys.child_value("SessionToken"), keys.child_value("Expiration")},
                 token_header);
}

}  // namespace hotstart::net
