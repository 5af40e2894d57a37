#pragma once

// Asking a token service, as Google, the Hub and registries have.

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "remote/module/credentials.hpp"
#include "remote/module/json.hpp"

namespace hotstart::net {

/// Nothing at that address takes that kind of request.
class NoTokenService : public Fault {
 public:
  explicit NoTokenService(const Fault& fault) : Fault(fault) {}
};

/// The fields of a form or a query. Those without a value are left out.
std::string encode_fields(
    std::initializer_list<std::pair<std::string_view, std::string_view>> fields);

/// It refers to `fields`.
Request form_request(std::string url, const std::string& fields);

/// The JSON object of a successful answer. Throws Fault, which repeats no more of the answer than
/// the name of its error. Secrets go nowhere without TLS but to this machine.
Json ask_token_service(const HttpClient& client, Request request);

/// Throws Fault if there is no token. `seconds` are its life.
Credentials bearer_credentials(const std::string& token, std::uint64_t seconds);

}  // namespace hotstart::net
