#include "remote/gcs/google_account.hpp"

#include <fmt/core.h>

#include "remote/gcs/jwt.hpp"
#include "remote/module/token_file.hpp"

namespace hotstart::net {
namespace {

constexpr const char* kGoogleTokens = "https://oauth2.googleapis.com/token";
constexpr const char* kStorageScope = "https://www.googleapis.com/auth/devstorage.read_write";
/// What a token needs with which another account is impersonated.
constexpr const char* kPlatformScope = "https://www.googleapis.com/auth/cloud-platform";

[[noreturn]] void unfit_account(const std::string& problem) {
  throw Fault(Fault::Kind::refused, problem);
}

class GoogleAccount {
 public:
  GoogleAccount(const Json& fields, os::Duration timeout) : fields_(fields), timeout_(timeout) {}

  [[nodiscard]] Credentials token() const {
    const bool is_wrapper = text_of(fields_, "type") == "impersonated_service_account";
    if (!is_wrapper && text_of(fields_, "service_account_impersonation_url").empty()) {
      return own_token(kStorageScope);
    }
    const GoogleAccount source(is_wrapper ? member_of(fields_, "source_credentials") : fields_,
                               timeout_);
    return impersonate(source.own_token(kPlatformScope));
  }

 private:
  [[nodiscard]] std::string required(std::string_view name) const {
    std::string text = text_of(fields_, name);
    if (text.empty()) unfit_account(fmt::format("it has no {}", name));
    return text;
  }

  [[nodiscard]] Json ask(const Request& request) const {
    // A proxy would see the secrets that go to this machine without TLS.
    return ask_token_service(
        HttpClient({.timeout = timeout_, .use_proxy = !is_loopback(request.url)}), request);
  }

  /// With `as_client`, the file's client logs in, if it names one.
  [[nodiscard]] Credentials exchange(const std::string& url, const std::string& form,
                                     bool as_client) const {
    Request request = form_request(url.empty() ? kGoogleTokens : url, form);
    if (as_client && !text_of(fields_, "client_id").empty()) {
      request.login = Login{required("client_id"), text_of(fields_, "client_secret")};
    }
    const Json answer = ask(request);
    return bearer_credentials(text_of(answer, "access_token"), number_of(answer, "expires_in"));
  }

  [[nodiscard]] Credentials own_token(const char* scope) const {
    const std::string type = required("type");
    if (type == "service_account") return by_key(scope);
    if (type == "external_account") return by_workload_identity(scope);
    if (type == "authorized_user") {
      return exchange(text_of(fields_, "token_uri"),
                      encode_fields({{"grant_type", "refresh_token"},
                                     {"refresh_token", required("refresh_token")},
                                     {"client_id", required("client_id")},
                                     {"client_secret", required("client_secret")}}),
                      false);
    }
    if (type == "external_account_authorized_user") {
      return exchange(required("token_url"),
                      encode_fields({{"grant_type", "refresh_token"},
                                     {"refresh_token", required("refresh_token")}}),
                      true);
    }
    unfit_account(fmt::format("its type '{}' is not supported", word_only(type)));
  }

  [[nodiscard]] Credentials by_key(const char* scope) const {
    const auto now = std::chrono::floor<std::chrono::seconds>(os::wall_now()).count();
    const Json claims{{"iss", required("client_email")},
                      {"scope", scope},
                      {"aud", kGoogleTokens},
                      {"iat", now},
                      {"exp", now + 3600}};
    const std::string assertion =
        signed_jwt(claims, required("private_key"), text_of(fields_, "private_key_id"));
    return exchange(text_of(fields_, "token_uri"),
                    encode_fields({{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                                   {"assertion", assertion}}),
                    false);
  }

  [[nodiscard]] Credentials by_workload_identity(const char* scope) const {
    const std::string project = text_of(fields_, "workforce_pool_user_project");
    const bool is_billed = !project.empty() && text_of(fields_, "client_id").empty();
    return exchange(
        required("token_url"),
        encode_fields({{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                       {"audience", required("audience")},
                       {"scope", scope},
                       {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                       {"subject_token", subject_token()},
                       {"subject_token_type", required("subject_token_type")},
                       {"options", is_billed ? Json{{"userProject", project}}.dump() : ""}}),
        true);
  }

  /// What another provider, such as Kubernetes, says of this workload.
  [[nodiscard]] std::string subject_token() const {
    const Json& source = member_of(fields_, "credential_source");
    const std::string file = text_of(source, "file");
    if (source.contains("environment_id") || (file.empty() && text_of(source, "url").empty())) {
      unfit_account("its credential_source is neither a file nor a url, and no other is supported");
    }
    std::string token = file.empty() ? fetch_subject_token(source) : read_token_file(file);
    if (const Json& format = member_of(source, "format"); text_of(format, "type") == "json") {
      token = text_of(parse_json(token), text_of(format, "subject_token_field_name"));
    }
    if (token.empty()) unfit_account("its credential_source has no token");
    return token;
  }

  [[nodiscard]] std::string fetch_subject_token(const Json& source) const {
    Request request{.url = text_of(source, "url")};
    if (!is_web_address(request.url)) unfit_account("its credential_source has no valid url");
    const Json& headers = member_of(source, "headers");
    for (const auto& header : headers.items()) {
      request.secret_headers.push_back(header.key() + ": " + text_of(headers, header.key()));
    }
    // Without TLS it is an agent on this machine or its link.
    const HttpClient client({.timeout = timeout_, .use_proxy = request.url.starts_with("https:")});
    const Response response = client.send(request);
    if (!response.ok()) throw status_fault(request, response);
    return std::string(token_in(response.body));
  }

  [[nodiscard]] Credentials impersonate(const Credentials& source) const {
    Json wish{{"scope", Json::array({kStorageScope})}};
    for (const Json& delegate : member_of(fields_, "delegates")) {
      if (delegate.is_string()) wish["delegates"].push_back(delegate);
    }
    const std::string body = wish.dump();
    Request request{.method = "POST",
                    .url = required("service_account_impersonation_url"),
                    .headers = {"Content-Type: application/json"},
                    .body = body};
    source.add_to(request);
    const Json answer = ask(request);
    Credentials credentials = bearer_credentials(text_of(answer, "accessToken"), 0);
    if (const auto end = parse_time(text_of(answer, "expireTime"))) credentials.expiry = end;
    return credentials;
  }

  const Json& fields_;
  os::Duration timeout_;
};

}  // namespace

Credentials google_account_token(const Json& account, os::Duration timeout) {
  if (!account.is_object()) unfit_account("it is not a JSON object in UTF-8");
  Credentials credentials = GoogleAccount(account, timeout).token();
  if (const std::string project = text_of(account, "quota_project_id"); !project.empty()) {
    credentials.headers.push_back("x-goog-user-project: " + project);
  }
  return credentials;
}

}  // namespace hotstart::net
