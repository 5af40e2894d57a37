#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/clock.hpp"
#include "remote/module/curl.hpp"
#include "remote/module/pool.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

struct Login {
  std::string user;
  std::string password;
  /// As in `aws:amz:eu-west-1:s3`, to sign the request. If it is empty, the login is sent as basic.
  std::string signing_scope{};
};

struct Request {
  /// GET, HEAD, PUT, POST or DELETE.
  std::string_view method = "GET";
  /// Percent-encoded, without a user. Messages show only its scheme, host and port.
  std::string url{};
  /// Each is "Name: value", as in "Range: bytes=0-99".
  std::vector<std::string> headers{};
  /// These two go only to the scheme, host and port of `url`, whatever it redirects to.
  std::vector<std::string> secret_headers{};
  std::optional<Login> login{};
  std::string_view body{};
  /// Receives the body of a 2xx response as it arrives. What it throws passes through `send`.
  remote::Store::Sink sink{};
  /// Refuses a success other than 206, before `sink` gets a byte.
  bool needs_range = false;
  /// Sees each redirect that is followed, and where it leads.
  std::function<void(const struct Response&, const std::string& target)> on_redirect{};
  /// Follows no redirect to another server.
  bool stays = false;
  /// How much longer than the timeout the server may think, once it has the whole request.
  os::Duration grace{};
};

struct Response {
  int status = 0;
  /// By name in lower case.
  std::map<std::string, std::string, std::less<>> headers{};
  /// Unless it went to the sink. That of an error may be cut short.
  std::string body{};
  /// Where a redirect leads that was not followed since the request `stays`.
  std::string elsewhere{};

  [[nodiscard]] bool ok() const noexcept { return status / 100 == 2; }
  /// Empty if there is none.
  [[nodiscard]] std::string header(std::string_view lower_case_name) const;
};

/// The server took the request, and then was silent.
class Unanswered : public Fault {
 public:
  explicit Unanswered(const Fault& fault) : Fault(fault) {}
};

struct HttpOptions {
  /// To connect, or to make progress.
  os::Duration timeout{};
  /// Whether `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` apply.
  bool use_proxy = true;
  /// Replaces all other trusted certificates.
  std::string ca_file{};
};

/// Requests over connections that are kept open. Thread-safe, and usable after a fork.
class HttpClient {
 public:
  explicit HttpClient(HttpOptions options) : options_(std::move(options)) {}

  /// Returns the response, whatever its status, and throws Fault if there is none. A read
  /// follows redirects, though never from https to http. A write follows only those that stay on
  /// its server.
  Response send(const Request& request) const;  // NOLINT(modernize-use-nodiscard)

 private:
  HttpOptions options_;
  mutable Pool<Curl> idle_;
};

/// For messages: "GET https://host".
std::string action_of(const Request& request, std::string_view url);

/// For a status that the caller has no use for: "GET https://host: 503. `detail`", of the kind that
/// suits the status, and with the pause that the answer asks for.
Fault status_fault(const Request& request, const Response& response, std::string_view detail = {});

/// `text` if it may be the name of an error, else empty. The rest of an answer may repeat a secret.
std::string word_only(std::string_view text);

/// Leaves letters, digits, `-._~` and the characters of `keep` as they are.
std::string percent_encode(std::string_view text, std::string_view keep = {});

/// An endpoint must say which it is. libcurl would take a bare host for `http`, and send it a
/// token.
inline bool is_web_address(std::string_view url) noexcept {
  return url.starts_with("http://") || url.starts_with("https://");
}

/// `scheme://host:port`, in lower case and without a user.
std::string origin_of(std::string_view url);

/// Whether its host is `localhost` or a loopback address.
bool is_loopback(std::string_view url);

/// Whether a secret may go there: over TLS, or to this machine.
inline bool is_confidential(std::string_view url) {
  return url.starts_with("https://") || (url.starts_with("http://") && is_loopback(url));
}

}  // namespace hotstart::net
