#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <thread>

#include "base/os/file.hpp"

namespace hotstart::test {

/// A loopback port that serves each connection on a thread of its own.
class Listener {
 public:
  /// The connection is shut down when `serve` returns, and when the listener ends.
  explicit Listener(std::function<void(const os::Fd&)> serve);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  struct Connection {
    os::Fd socket;
    std::thread thread{};
  };

  os::Fd socket_;
  std::uint16_t port_ = 0;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

os::Fd connect_to(std::uint16_t port);
/// What has arrived, once something has. Empty at the end.
std::string receive_some(const os::Fd& socket);
/// False if the peer has gone.
bool send_all(const os::Fd& socket, std::string_view bytes);

}  // namespace hotstart::test
