#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/os/clock.hpp"
#include "remote/module/curl.hpp"
#include "remote/module/waiting.hpp"

namespace hotstart::net::redis {

struct Address {
  /// An IPv6 address has brackets.
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const { return host + ':' + std::to_string(port); }
  auto operator<=>(const Address&) const = default;
};

struct SocketOptions {
  /// To connect, or to make progress.
  os::Duration timeout{};
  /// The name that the server's certificate must have. Empty for no TLS.
  std::string tls_name{};
};

/// A stream of bytes to a server. It is libcurl's, so that names and certificates are treated as
/// they are for every other remote. Its functions throw Fault.
class Socket {
 public:
  Socket(Address address, const SocketOptions& options);

  [[nodiscard]] const Address& address() const noexcept { return address_; }
  /// The child of a fork may only destroy it.
  [[nodiscard]] bool inherited() const noexcept { return curl_.inherited(); }

  void write(std::string_view bytes);
  /// Returns at least one byte.
  std::size_t read(char* buffer, std::size_t size);
  /// Returns 0 if nothing has come within `limit`.
  std::size_t read_within(os::Duration limit, char* buffer, std::size_t size);

 private:
  std::size_t read_now(char* buffer, std::size_t size);
  [[nodiscard]] bool await(short events, os::Duration limit) const;
  void await_progress(short events);

  Address address_;
  os::Duration timeout_;
  Lag lag_;
  Curl curl_;
  curl_socket_t fd_ = CURL_SOCKET_BAD;
};

}  // namespace hotstart::net::redis
