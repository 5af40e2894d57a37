#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/module/http_client.hpp"

namespace hotstart::net {

/// Time for a person to answer a helper program's prompt. No other search begins meanwhile.
constexpr os::Duration kHelperPatience = std::chrono::minutes(5);

struct Credentials {
  std::optional<Login> login{};
  /// Each is "Name: value".
  std::vector<std::string> headers{};
  /// By the wall clock.
  std::optional<os::Duration> expiry{};

  [[nodiscard]] bool anonymous() const noexcept { return !login && headers.empty(); }
  void add_to(Request& request) const {
    request.login = login;
    request.secret_headers = headers;
  }
};

/// Credentials that are renewed before they expire, by one thread in the background. A request
/// waits for that thread only when there are none, and not for ever, whatever a helper program
/// does. Thread-safe, and usable after a fork. Copies share their credentials.
class CredentialSession {
 public:
  struct Source {
    /// As in "AWS credentials".
    std::string name;
    /// What to look at if a search does not end.
    std::string suspect;
    os::Duration timeout;
    /// It may outlive the session, so it must own what it uses.
    std::function<Credentials()> find;
  };

  explicit CredentialSession(Source source);

  /// Throws Fault.
  [[nodiscard]] std::shared_ptr<const Credentials> credentials() const;
  /// The server has refused these, so the next call looks for others.
  void discard(const std::shared_ptr<const Credentials>& refused) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// RFC 3339, as in `2030-01-02T03:04:05.678+01:00`.
std::optional<os::Duration> parse_time(const std::string& text);

}  // namespace hotstart::net
