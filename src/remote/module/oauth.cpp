#include "remote/module/oauth.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hotstart::net {

std::string encode_fields(
    std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, percent_encode(value));
  }
  return text;
}

Request form_request(std::string url, const std::string& fields) {
  return {.method = "POST",
          .url = std::move(url),
          .headers = {"Content-Type: application/x-www-form-urlencoded"},
          .body = fields};
}

Json ask_token_service(const HttpClient& client, Request request) {
  if (!is_confidential(request.url)) {
    throw Fault(Fault::Kind::refused,
                fmt::format("the token service at {} has no TLS", origin_of(request.url)));
  }
  request.stays = true;
  const Response response = client.send(request);
  Json answer = parse_json(response.body);
  if (response.status == 404 || response.status == 405) {
    throw NoTokenService(status_fault(request, response));
  }
  if (!response.ok()) throw status_fault(request, response, word_only(text_of(answer, "error")));
  if (!answer.is_object()) throw status_fault(request, response, "The answer is no JSON object");
  return answer;
}

Credentials bearer_credentials(const std::string& token, std::uint64_t seconds) {
  constexpr std::uint64_t kLongestLife = 24 * 3600;
  if (token.empty()) throw Fault(Fault::Kind::refused, "the token service's answer has no token");
  return {.headers = {"Authorization: Bearer " + token},
          .expiry = os::wall_now() + std::chrono::seconds(std::min(seconds, kLongestLife))};
}

}  // namespace hotstart::net
