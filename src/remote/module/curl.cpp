#include "remote/module/curl.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/identity.hpp"
#include "remote/module/libraries.hpp"
#include "remote/module/waiting.hpp"

namespace hotstart::net {
namespace {

/// Every socket that libcurl has open, and whose it is.
class CurlSockets {
 public:
  static curl_socket_t open(void* owner, curlsocktype /*purpose*/, curl_sockaddr* to) noexcept {
    const std::lock_guard lock(mutex);
    const int fd = ::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    if (fd < 0 || os::attempt([&] { owners()[fd] = owner; })) return fd;
    ::close(fd);
    return CURL_SOCKET_BAD;
  }

  static int close(void* /*owner*/, curl_socket_t fd) noexcept {
    const std::lock_guard lock(mutex);
    owners().erase(fd);
    return ::close(fd);
  }

  /// Bytes that the kernel has taken and the peer has not. It can hold seconds of an upload.
  static std::int64_t unsent(const void* owner) {
    const std::lock_guard lock(mutex);
    std::int64_t total = 0;
    for (const auto& [fd, its_owner] : owners()) {
      int bytes = 0;
      if (its_owner == owner && ::ioctl(fd, SIOCOUTQ, &bytes) == 0) total += bytes;
    }
    return total;
  }

 private:
  // Leaked, since a transfer may outlive the static destructors.
  static std::map<int, const void*>& owners() {
    static auto* const all = [] {
      os::on_fork_child(close_all);
      return new std::map<int, const void*>;
    }();
    return *all;
  }

  static void close_all() noexcept {
    for (const auto& [fd, owner] : owners()) ::close(fd);
    owners().clear();
  }

  static inline constinit detail::Mutex mutex;
};

/// The paths that libcurl was built with are those of another distribution when it is in a wheel.
std::string certificates_at(const char* variable, std::initializer_list<const char*> usual) {
  if (auto chosen = os::environment(variable)) return std::move(*chosen);
  const auto* const found =
      std::ranges::find_if(usual, [](const char* path) { return ::access(path, R_OK) == 0; });
  return found != usual.end() ? *found : "";
}

Fault::Kind kind_of_failure(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
      return Fault::Kind::unreachable;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
      return Fault::Kind::transient;
    default:
      return Fault::Kind::refused;
  }
}

}  // namespace

Curl::Curl(std::string ca_file)
    : fork_generation_(os::fork_generation()), ca_file_(std::move(ca_file)) {
  if (ca_file_.empty()) {
    ca_file_ = certificates_at(
        "SSL_CERT_FILE", {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"});
    ca_directory_ = certificates_at("SSL_CERT_DIR", {"/etc/ssl/certs"});
  }
  try {
    const LibraryCall call;
    multi_ = curl_multi_init();
    easy_ = curl_easy_init();
    if (multi_ == nullptr || easy_ == nullptr) throw std::bad_alloc();
    reset();
  } catch (...) {
    release();
    throw;
  }
}

Curl::~Curl() {
  if (!inherited()) release();
}

void Curl::release() noexcept {
  os::attempt([&] {
    const LibraryCall call;
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    curl_multi_cleanup(multi_);
  });
}

bool Curl::inherited() const noexcept { return fork_generation_ != os::fork_generation(); }

void Curl::check_option(CURLcode code) {
  if (code == CURLE_OK) return;
  throw Fault(Fault::Kind::refused,
              fmt::format("libcurl refuses an option: {}", curl_easy_strerror(code)));
}

void Curl::reset() {
  const LibraryCall call;
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_reset(easy_);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or a timeout would still wait for a name server.
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_OPENSOCKETFUNCTION, CurlSockets::open);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_CLOSESOCKETFUNCTION, CurlSockets::close);
  trust_certificates();
}

void Curl::trust_certificates() {
  const auto or_null = [](const std::string& path) {
    return path.empty() ? nullptr : path.c_str();
  };
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  for (const auto option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) set(option, or_null(ca_file_));
  for (const auto option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}) {
    set(option, or_null(ca_directory_));
  }
}

std::int64_t Curl::bytes_moved() const {
  curl_off_t received = 0;
  curl_off_t sent = 0;
  curl_easy_getinfo(easy_, CURLINFO_SIZE_DOWNLOAD_T, &received);
  curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &sent);
  return received + sent;
}

CURLcode Curl::time_out(std::string_view why) {
  const LibraryCall call;
  curl_multi_remove_handle(multi_, easy_);
  error_.fill('\0');
  why.copy(error_.data(), error_.size() - 1);
  return CURLE_OPERATION_TIMEDOUT;
}

// libcurl's own timeouts bound a whole transfer, or average its speed over several seconds.
CURLcode Curl::perform(os::Duration timeout, const std::function<os::Duration()>& grace) {
  using std::chrono::milliseconds;
  const auto slice =
      std::clamp(std::chrono::ceil<milliseconds>(timeout / 8), milliseconds(1), kWaitSlice);
  error_[0] = '\0';
  if (const LibraryCall call; curl_multi_add_handle(multi_, easy_) != CURLM_OK) {
    return CURLE_FAILED_INIT;
  }
  os::Duration silence{};
  Lag lag;
  for (std::int64_t unsent = 0, moved = 0;;) {
    check_interruption.load()();
    int count = 0;
    if (const LibraryCall call; curl_multi_perform(multi_, &count) != CURLM_OK) {
      return CURLE_FAILED_INIT;
    }
    if (const CURLMsg* const done = curl_multi_info_read(multi_, &count)) return done->data.result;

    lag.move(std::max<std::int64_t>(bytes_moved() - moved, 0));
    moved = bytes_moved();
    const os::Duration extra = grace ? grace() : os::Duration();
    if (silence - extra >= timeout) {
      return time_out(
          fmt::format("no answer for {} ms", std::chrono::floor<milliseconds>(timeout).count()));
    }
    if (lag.exceeds(timeout, extra)) return time_out(Lag::kComplaint);

    const os::Duration before = os::monotonic_now();
    if (curl_multi_poll(multi_, nullptr, 0, static_cast<int>(slice.count()), &count) != CURLM_OK) {
      return CURLE_FAILED_INIT;
    }
    // Time that this process spends at work, or suspended, is not the peer's silence.
    const auto waited = std::min<os::Duration>(os::monotonic_now() - before, slice);
    silence += waited;
    lag.wait(waited);
    const std::int64_t left = count > 0 ? 0 : CurlSockets::unsent(this);
    if (count > 0 || left < unsent) silence = {};
    lag.move(std::max<std::int64_t>(unsent - left, 0));
    unsent = left;
  }
}

Fault Curl::fault(CURLcode code, std::string_view action) const {
  std::string_view reason = error_.data();
  // libcurl quotes a malformed proxy's URL, with its password.
  if (reason.empty() || reason.find('@') != std::string_view::npos ||
      reason.find("://") != std::string_view::npos) {
    reason = curl_easy_strerror(code);
  }
  const bool is_about_trust =
      code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return {kind_of_failure(code),
          fmt::format("{}: {}{}", action, reason,
                      is_about_trust ? ". SSL_CERT_FILE names the certificates to trust" : "")};
}

}  // namespace hotstart::net
