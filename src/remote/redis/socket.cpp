#include "remote/redis/socket.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "remote/module/libraries.hpp"

namespace hotstart::net::redis {
namespace {

/// libcurl reads no more than this at a time.
constexpr long kLargestRead = 256 << 10;
constexpr int kLooksPerTimeout = 8;

}  // namespace

Socket::Socket(Address address, const SocketOptions& options)
    : address_(std::move(address)), timeout_(options.timeout) {
  const std::string url = options.tls_name.empty()
                              ? "http://" + address_.text()
                              : fmt::format("https://{}:{}", options.tls_name, address_.port);
  std::string route = "::" + address_.text();
  curl_slist routes{route.data(), nullptr};
  curl_.set(CURLOPT_URL, url.c_str());
  curl_.set(CURLOPT_CONNECT_TO, &routes);
  curl_.set(CURLOPT_CONNECT_ONLY, 1L);
  curl_.set(CURLOPT_PROXY, "");
  curl_.set(CURLOPT_SSL_ENABLE_ALPN, 0L);
  curl_.set(CURLOPT_BUFFERSIZE, kLargestRead);
  CURLcode code = curl_.perform(timeout_);
  curl_.set(CURLOPT_CONNECT_TO, nullptr);
  if (code == CURLE_OK) code = curl_easy_getinfo(curl_.get(), CURLINFO_ACTIVESOCKET, &fd_);
  if (code != CURLE_OK) throw curl_.fault(code, "cannot connect to " + address_.text());
}

void Socket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t count = 0;
    const CURLcode code = [&] {
      const LibraryCall call;
      return curl_easy_send(curl_.get(), bytes.data(), bytes.size(), &count);
    }();
    if (code == CURLE_AGAIN) {
      await_progress(POLLOUT);
    } else if (code != CURLE_OK) {
      throw curl_.fault(CURLE_SEND_ERROR, "cannot write to " + address_.text());
    }
    bytes.remove_prefix(count);
    lag_ = {};  // Each command gets the whole allowance.
  }
}

std::size_t Socket::read_now(char* buffer, std::size_t size) {
  std::size_t count = 0;
  const LibraryCall call;
  const CURLcode code = curl_easy_recv(curl_.get(), buffer, size, &count);
  if (code == CURLE_AGAIN) return 0;
  if (code != CURLE_OK) throw curl_.fault(CURLE_RECV_ERROR, "cannot read from " + address_.text());
  lag_.move(static_cast<std::int64_t>(count));
  if (count > 0) return count;
  throw Fault(Fault::Kind::transient, address_.text() + " closed the connection");
}

std::size_t Socket::read(char* buffer, std::size_t size) {
  for (;; await_progress(POLLIN)) {
    if (const std::size_t count = read_now(buffer, size); count > 0) return count;
  }
}

std::size_t Socket::read_within(os::Duration limit, char* buffer, std::size_t size) {
  lag_ = {};
  const std::size_t count = read_now(buffer, size);
  return count == 0 && await(POLLIN, limit) ? read_now(buffer, size) : count;
}

bool Socket::await(short events, os::Duration limit) const {
  const os::Duration deadline = os::monotonic_now() + limit;
  for (pollfd watched{fd_, events, 0};; limit = deadline - os::monotonic_now()) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(limit).count();
    const int ready = ::poll(&watched, 1, static_cast<int>(std::max<std::int64_t>(wait, 0)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

// The kernel can hold seconds of an upload, so its shrinking queue is progress too. Looks are
// counted rather than time, since a pause of this process is not the server's silence.
void Socket::await_progress(short events) {
  const auto slice = std::clamp<os::Duration>(timeout_ / kLooksPerTimeout,
                                              std::chrono::milliseconds(1), kWaitSlice);
  int unsent = 0;
  for (os::Duration silence{}; silence < timeout_;) {
    check_interruption.load()();
    if (lag_.exceeds(timeout_)) {
      throw Fault(Fault::Kind::unreachable,
                  fmt::format("{}: {}", address_.text(), Lag::kComplaint));
    }
    const os::Duration start = os::monotonic_now();
    const bool ready = await(events, slice);
    lag_.wait(std::min(os::monotonic_now() - start, slice));
    if (ready) return;
    silence += slice;
    const int before = unsent;
    if (::ioctl(fd_, SIOCOUTQ, &unsent) == 0 && unsent < before) {
      silence = {};
      lag_.move(before - unsent);
    }
  }
  throw Fault(Fault::Kind::unreachable,
              fmt::format("{} has not answered for {} ms", address_.text(),
                          std::chrono::floor<std::chrono::milliseconds>(timeout_).count()));
}

}  // namespace hotstart::net::redis
