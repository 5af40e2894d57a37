// The parts of http_client.hpp that use no network.

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <new>

#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"
#include "remote/module/http_client.hpp"

namespace hotstart::net {
namespace {

/// What the header Retry-After asks for, up to an hour, or zero. It has seconds or a date, which
/// counts from the answer's own `date`, since clocks need not agree.
std::chrono::seconds retry_after(const std::string& header, const std::string& date) {
  constexpr std::int64_t kLongest = 3600;
  if (const auto seconds = parse_number<std::uint64_t>(header)) {
    return std::chrono::seconds(std::min<std::uint64_t>(*seconds, kLongest));
  }
  const std::time_t end = curl_getdate(header.c_str(), nullptr);
  const std::time_t sent = curl_getdate(date.c_str(), nullptr);
  if (end < 0) return {};
  return std::chrono::seconds(
      std::clamp<std::int64_t>(end - (sent < 0 ? std::time(nullptr) : sent), 0, kLongest));
}

}  // namespace

std::string action_of(const Request& request, std::string_view url) {
  return fmt::format("{} {}", request.method, origin_of(url));
}

std::string Response::header(std::string_view lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found != headers.end() ? found->second : std::string();
}

Fault status_fault(const Request& request, const Response& response, std::string_view detail) {
  using Kind = Fault::Kind;
  const int status = response.status;
  const bool may_pass = status == 408 || status == 409 || status == 429 ||
                        (status >= 500 && status != 501 && status != 507);
  const Kind lasting = status == 413 ? Kind::too_large : Kind::refused;
  return {may_pass ? Kind::transient : lasting,
          fmt::format("{}: status {}{}{}", action_of(request, request.url), status,
                      detail.empty() ? "" : ". ", detail),
          retry_after(response.header("retry-after"), response.header("date"))};
}

std::string word_only(std::string_view text) {
  const bool is_word =
      text.size() <= 64 && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= 'z'; });
  return is_word ? std::string(text) : "";
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    if (is_alphanumeric_or(c, "-._~") || keep.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

// By libcurl's own parser, so that what is compared is what it would connect to.
std::string origin_of(std::string_view url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (!parsed) throw std::bad_alloc();
  if (curl_url_set(parsed.get(), CURLUPART_URL, std::string(url).c_str(), 0) != CURLUE_OK) {
    return "a malformed URL";
  }
  const auto part = [&](CURLUPart which, unsigned flags) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return settings::lower_case(text != nullptr ? text : "");
  };
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return fmt::format("{}://{}{}{}", part(CURLUPART_SCHEME, 0), part(CURLUPART_HOST, 0),
                     port.empty() ? "" : ":", port);
}

bool is_loopback(std::string_view url) {
  const std::string origin = origin_of(url);
  std::string_view host = origin;
  take_until(host, '/');
  take_until(host, '/');
  if (host.starts_with("[::1]")) return true;
  host = take_until(host, ':');
  in_addr address{};
  return host == "localhost" || (host.starts_with("127.") &&
                                 ::inet_pton(AF_INET, std::string(host).c_str(), &address) == 1);
}

}  // namespace hotstart::net
