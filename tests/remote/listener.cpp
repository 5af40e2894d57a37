#include "remote/listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace hotstart::test {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

os::Fd new_socket() {
  os::Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

}  // namespace

Listener::Listener(std::function<void(const os::Fd&)> serve) : socket_(new_socket()) {
  sockaddr_in address = loopback(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket_.get(), generic, size) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket_.get(), generic, &size) != 0) {
    throw os::Error(errno, "listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this, serve = std::move(serve)] {
    while (os::Fd accepted{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      Connection& connection = connections_.emplace_back(Connection{std::move(accepted)});
      connection.thread = std::thread([serve, &socket = connection.socket] {
        serve(socket);
        ::shutdown(socket.get(), SHUT_RDWR);
      });
    }
  });
}

Listener::~Listener() {
  ::shutdown(socket_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Connection& connection : connections_) ::shutdown(connection.socket.get(), SHUT_RDWR);
  for (Connection& connection : connections_) connection.thread.join();
}

os::Fd connect_to(std::uint16_t port) {
  os::Fd socket = new_socket();
  const sockaddr_in address = loopback(port);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw os::Error(errno, "connect");
  }
  return socket;
}

std::string receive_some(const os::Fd& socket) {
  std::string bytes(64 << 10, '\0');
  bytes.resize(std::max<ssize_t>(::recv(socket.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

bool send_all(const os::Fd& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace hotstart::test
