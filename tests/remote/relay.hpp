#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <string>

#include "remote/listener.hpp"

namespace hotstart::test {

/// Passes connections on to a loopback port, until it is told to cut them.
class Relay {
 public:
  explicit Relay(std::uint16_t target)
      : target_(target), listener_([this](const os::Fd& client) { pass_on(client); }) {}

  /// `url`, with the relay's port for the target's.
  [[nodiscard]] std::string reroute(std::string url) const {
    const std::string old = ':' + std::to_string(target_);
    return url.replace(url.find(old), old.size(), ':' + std::to_string(listener_.port()));
  }

  /// Once so many more bytes have passed, either way, every connection ends at its next byte.
  void cut_after(std::int64_t bytes) { allowance_ = bytes; }
  void mend() { allowance_ = kUnlimited; }
  [[nodiscard]] int connections() const { return connections_; }

 private:
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

  void pass_on(const os::Fd& client) {
    ++connections_;
    const os::Fd server = connect_to(target_);
    std::array<pollfd, 2> ends{{{client.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
    while (::poll(ends.data(), ends.size(), -1) > 0) {
      const bool upward = ends[0].revents != 0;
      const std::string bytes = receive_some(upward ? client : server);
      if (bytes.empty()) return;
      if (allowance_.fetch_sub(std::ssize(bytes)) < std::ssize(bytes)) break;
      if (!send_all(upward ? server : client, bytes)) return;
    }
    // A reset, so that a client that is still sending does not wait for room.
    const sockaddr nowhere{AF_UNSPEC, {}};
    [[maybe_unused]] const int result = ::connect(client.get(), &nowhere, sizeof nowhere);
  }

  std::uint16_t target_;
  std::atomic<std::int64_t> allowance_{kUnlimited};
  std::atomic<int> connections_{0};
  Listener listener_;
};

}  // namespace hotstart::test
