#include "remote/module/http_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <new>
#include <utility>

#include "core/settings/units.hpp"

namespace hotstart::net {
namespace {

constexpr int kMostRedirects = 5;
constexpr std::size_t kLargestKeptBody = 16 << 20;
constexpr std::size_t kLargestErrorBody = 64 << 10;
constexpr std::size_t kMostHeaders = 256;
/// A smaller body does not wait for the server's leave, which takes a round trip or never comes.
constexpr std::size_t kWorthAskingFirst = 64 << 10;
/// Few system calls, and still within the processor's cache.
constexpr long kSocketBuffer = 256 << 10;
/// A server has to write an upload out before it answers. This is a slow disk's speed.
constexpr std::size_t kBytesStoredPerMillisecond = 16 << 10;

bool is_read(const Request& request) { return request.method == "GET" || request.method == "HEAD"; }

/// One request to one URL, and its response.
class Exchange {
 public:
  Exchange(Curl& curl, const Request& request) : curl_(curl), request_(request) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { curl_slist_free_all(headers_); }

  Response run(const HttpOptions& options, const std::string& url, bool with_secrets) {
    action_ = action_of(request_, url);
    describe_transfer(options, url);
    describe_request(with_secrets);
    const CURLcode code = curl_.perform(options.timeout, [&] { return grace(); });
    if (thrown_) std::rethrow_exception(thrown_);
    if (code == CURLE_OPERATION_TIMEDOUT && was_sent())
      throw Unanswered(curl_.fault(code, action_));
    if (code != CURLE_OK && !cut_short_) throw curl_.fault(code, action_);
    response_.status = status();
    if (response_.ok()) require_range();
    return std::move(response_);
  }

 private:
  void describe_transfer(const HttpOptions& options, const std::string& url) {
    using std::chrono::milliseconds;
    curl_.set(CURLOPT_URL, url.c_str());
    curl_.set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_.set(CURLOPT_USERAGENT, "hotstart/" HOTSTART_VERSION);
    if (!options.use_proxy) curl_.set(CURLOPT_PROXY, "");
    curl_.set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    const long patience = std::chrono::floor<milliseconds>(options.timeout / 4).count();
    curl_.set(CURLOPT_EXPECT_100_TIMEOUT_MS,
              request_.body.size() < kWorthAskingFirst ? 1L : std::clamp(patience, 1L, 1000L));
    curl_.set(CURLOPT_BUFFERSIZE, kSocketBuffer);
    curl_.set(CURLOPT_UPLOAD_BUFFERSIZE, kSocketBuffer);
    curl_.set(CURLOPT_HEADERFUNCTION, receive<&Exchange::take_header>);
    curl_.set(CURLOPT_WRITEFUNCTION, receive<&Exchange::take_body>);
    curl_.set(CURLOPT_READFUNCTION, give_body);
    curl_.set(CURLOPT_SEEKFUNCTION, rewind_body);
    for (const auto data :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA}) {
      curl_.set(data, this);
    }
  }

  void describe_request(bool with_secrets) {
    curl_.set(CURLOPT_CUSTOMREQUEST, std::string(request_.method).c_str());
    if (request_.method == "HEAD") curl_.set(CURLOPT_NOBODY, 1L);
    if (request_.method == "PUT" || request_.method == "POST") {
      curl_.set(CURLOPT_UPLOAD, 1L);
      curl_.set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    }
    add_headers(request_.headers);
    if (with_secrets) add_headers(request_.secret_headers);
    curl_.set(CURLOPT_HTTPHEADER, headers_);
    if (!with_secrets || !request_.login) return;
    const Login& login = *request_.login;
    curl_.set(CURLOPT_USERNAME, login.user.c_str());
    curl_.set(CURLOPT_PASSWORD, login.password.c_str());
    if (!login.signing_scope.empty()) {
      require_one_line(login.user);
      curl_.set(CURLOPT_AWS_SIGV4, login.signing_scope.c_str());
    }
  }

  void require_one_line(std::string_view text) const {
    if (text.find_first_of(std::string_view("\r\n\0", 3)) == std::string_view::npos) return;
    throw Fault(Fault::Kind::refused, action_ + ": a token or key has a line break in it");
  }

  void add_headers(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      require_one_line(line);
      curl_slist* const longer = curl_slist_append(headers_, line.c_str());
      if (longer == nullptr) throw std::bad_alloc();
      headers_ = longer;
    }
  }

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  [[nodiscard]] bool was_sent() const {
    long size = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_REQUEST_SIZE, &size);
    return size > 0;
  }

  [[nodiscard]] os::Duration grace() const {
    if (sent_ < request_.body.size()) return {};
    return request_.grace + std::chrono::milliseconds(sent_ / kBytesStoredPerMillisecond);
  }

  void require_range() const {
    if (!request_.needs_range || response_.status == 206) return;
    throw Fault(Fault::Kind::refused, "the server does not honour requests for a range");
  }

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) response_.headers.clear();  // Those of a 100 came before.
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && response_.headers.size() < kMostHeaders) {
      response_.headers[settings::lower_case(line.substr(0, colon))] =
          settings::trim(line.substr(colon + 1));
    }
    return true;
  }

  bool take_body(std::string_view bytes) {
    if (response_.status == 0) response_.status = status();
    if (!response_.ok()) {
      response_.body += bytes;
      cut_short_ = response_.body.size() > kLargestErrorBody;
      return !cut_short_;
    }
    require_range();
    if (request_.sink) {
      request_.sink(bytes);
    } else if (response_.body.append(bytes).size() > kLargestKeptBody) {
      throw Fault(Fault::Kind::refused, action_ + ": the response is too long");
    }
    return true;
  }

  /// No exception may cross libcurl.
  template <bool (Exchange::*take)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* data) {
    auto& self = *static_cast<Exchange*>(data);
    try {
      if ((self.*take)({bytes, size})) return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  static std::size_t give_body(char* buffer, std::size_t /*one*/, std::size_t size, void* data) {
    auto& self = *static_cast<Exchange*>(data);
    const std::size_t count = self.request_.body.copy(buffer, size, self.sent_);
    self.sent_ += count;
    return count;
  }

  /// For when a kept connection turns out to be dead.
  static int rewind_body(void* data, curl_off_t offset, int whence) {
    if (offset != 0 || whence != SEEK_SET) return CURL_SEEKFUNC_CANTSEEK;
    static_cast<Exchange*>(data)->sent_ = 0;
    return CURL_SEEKFUNC_OK;
  }

  Curl& curl_;
  const Request& request_;
  std::string action_;
  curl_slist* headers_ = nullptr;
  std::size_t sent_ = 0;
  Response response_;
  bool cut_short_ = false;
  std::exception_ptr thrown_;
};

/// Where to go next, or nothing if `response` is the answer.
std::string redirect_target(const Curl& curl, const Request& request, const Response& response) {
  const char* target = nullptr;
  curl_easy_getinfo(curl.get(), CURLINFO_REDIRECT_URL, &target);
  if (target == nullptr || response.status / 100 != 3) return {};
  const bool keeps_method = response.status == 307 || response.status == 308;
  const bool follow =
      is_read(request) || (keeps_method && origin_of(target) == origin_of(request.url));
  return follow ? target : "";
}

}  // namespace

Response HttpClient::send(const Request& request) const {
  std::unique_ptr<Curl> curl = idle_.take([](const Curl& /*any*/) { return true; });
  if (!curl) curl = std::make_unique<Curl>(options_.ca_file);
  std::string url = request.url;
  bool with_secrets = true;
  for (int redirects = 0;; ++redirects) {
    Response response = Exchange(*curl, request).run(options_, url, with_secrets);
    std::string target = redirect_target(*curl, request, response);
    curl->reset();
    if (target.empty()) {
      idle_.give_back(std::move(curl));
      return response;
    }
    if (redirects == kMostRedirects) throw status_fault(request, response, "Too many redirects");
    const std::string origin = origin_of(target);
    if (origin_of(url).starts_with("https:") && !origin.starts_with("https:")) {
      throw status_fault(request, response, "It redirects to an address without TLS");
    }
    if (request.stays && origin != origin_of(request.url)) {
      idle_.give_back(std::move(curl));
      response.elsewhere = std::move(target);
      return response;
    }
    with_secrets = with_secrets && origin == origin_of(request.url);
    if (request.on_redirect) request.on_redirect(response, target);
    url = std::move(target);
  }
}

}  // namespace hotstart::net
