#include "remote/redis/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <optional>
#include <utility>

namespace hotstart::net::redis {
namespace {

constexpr std::uint16_t kDefaultPort = 6379;
/// So that sums of times cannot overflow.
constexpr os::Duration kLongestTimeout = std::chrono::hours(24);
constexpr int kMostRedirections = 16;
constexpr os::Duration kMigrationPause = std::chrono::milliseconds(10);
/// Enough for a range to each slot.
constexpr std::size_t kSlotsMemory = 32 << 20;

bool is_numeric(std::string_view host) {
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

Client::Client(const settings::Url& url, os::Duration timeout)
    : url_(url),
      timeout_(std::min(timeout, kLongestTimeout)),
      slots_({url.host, url.port != 0 ? url.port : kDefaultPort}) {}

std::unique_ptr<Connection> Client::connect(const Address& node) const {
  SocketOptions options{.timeout = timeout_};
  // Clusters announce their nodes by number, while their certificates have the cluster's name.
  if (url_.tls) {
    options.tls_name = is_numeric(node.host) && !is_numeric(url_.host) ? url_.host : node.host;
  }
  auto connection = std::make_unique<Connection>(node, options);
  log_in(*connection);
  // Awaited, since a command sent behind one that fails would go to database 0.
  if (const std::size_t digit = url_.path.find_first_not_of("/0"); digit != std::string::npos) {
    connection->call({"SELECT", url_.path.substr(digit)});
  }
  return connection;
}

void Client::log_in(Connection& connection) const {
  try {
    if (!url_.user.empty() && !url_.password.empty()) {
      connection.call({"AUTH", url_.user, url_.password});
    } else if (!url_.user.empty() || !url_.password.empty()) {
      connection.call({"AUTH", url_.user + url_.password});  // One word is a password to redis-cli.
    }
  } catch (const ErrorReply& reply) {
    // Its own words might repeat the password.
    const std::string_view why = reply.kind() == Fault::Kind::transient ? "is too busy to take"
                                 : reply.code() == "WRONGPASS"          ? "refuses"
                                                                        : "has no use for";
    throw Fault(reply.kind(),
                fmt::format("{} {} the user and password", connection.address().text(), why));
  }
}

std::unique_ptr<Connection> Client::take_idle(const Address& node) {
  return idle_.take([&](const Connection& kept) { return kept.address() == node; });
}

void Client::give_back(std::unique_ptr<Connection> connection) {
  if (connection && connection->idle()) idle_.give_back(std::move(connection));
}

void Client::close_idle() {
  while (idle_.take([](const Connection& /*any*/) { return true; })) continue;
}

void Client::close_idle(const Address& node) {
  for (auto connection = take_idle(node); connection;) connection = take_idle(node);
}

std::unique_ptr<Connection> Client::run_on(const Address& node, bool asking,
                                           const Operation& operation) {
  for (std::unique_ptr<Connection> connection = take_idle(node);; connection.reset()) {
    const bool was_kept = connection != nullptr;
    if (!was_kept) connection = connect(node);
    try {
      connection->begin(asking);
      operation(*connection);
      silent_until_ = os::Duration::zero();
      return connection;
    } catch (const ErrorReply& reply) {
      // After a failover the same name leads to another server.
      if (reply.code() == "READONLY") {
        close_idle(node);
      } else {
        give_back(std::move(connection));
      }
      throw;
    } catch (const Fault& fault) {
      close_idle(node);
      if (!was_kept || connection->answered() || fault.kind() != Fault::Kind::transient) throw;
    }
  }
}

Address Client::node_for(Slot slot) {
  const std::lock_guard lock(mutex_);
  return slots_.node_for(slot);
}

bool Client::learn_slots(Connection& connection) {
  try {
    connection.send({"CLUSTER", "SLOTS"});
    const Reply slots = connection.receive(kSlotsMemory);
    const std::lock_guard lock(mutex_);
    slots_.learn(slots, connection.address());
    return true;
  } catch (const ErrorReply& reply) {
    if (reply.kind() == Fault::Kind::transient) throw;
    return false;
  }
}

std::unique_ptr<Connection> Client::run_and_keep(Slot slot, const Operation& operation) {
  const os::Duration deadline = os::monotonic_now() + timeout_;
  std::vector<std::pair<Address, std::string>> unreachable;
  Address node = node_for(slot);
  bool asking = false;
  for (int redirections = 0; redirections < kMostRedirections;) {
    for (const auto& [failed, why] : unreachable) {
      if (failed == node) throw Fault(Fault::Kind::unreachable, why);
    }
    try {
      return run_on(node, std::exchange(asking, false), operation);
    } catch (const ErrorReply& reply) {
      if (reply.code() == "TRYAGAIN" && os::monotonic_now() < deadline) {
        os::sleep_for(kMigrationPause);
        node = node_for(slot);
        redirections = 0;
        continue;
      }
      asking = reply.code() == "ASK";
      if (!asking && reply.code() != "MOVED") throw;
      ++redirections;
      const Address sender = std::exchange(node, redirection(reply, node));
      if (asking) continue;
      give_back(run_on(sender, false, [&](Connection& connection) { learn_slots(connection); }));
      const std::lock_guard lock(mutex_);
      slots_.learn(slot, node);
    } catch (const Fault& fault) {
      if (fault.kind() != Fault::Kind::unreachable) throw;
      const std::lock_guard lock(mutex_);
      slots_.forget(node);
      if (const os::Duration now = os::monotonic_now(); now >= deadline) {
        silent_until_ = now + timeout_;
        throw;
      }
      unreachable.emplace_back(std::exchange(node, slots_.node_for(slot)), fault.what());
    }
  }
  throw Fault(Fault::Kind::transient,
              fmt::format("the cluster's nodes do not agree on which has slot {}", slot));
}

Reply Client::call(Slot slot, Connection::Command command) {
  Reply reply;
  run(slot, [&](Connection& connection) { reply = connection.call(command); });
  return reply;
}

void Client::run_on_each_master(const Operation& operation) {
  bool is_cluster = false;
  run(0, [&](Connection& connection) { is_cluster = learn_slots(connection); });
  if (!is_cluster) return run(0, operation);
  std::unique_lock lock(mutex_);
  const std::vector<Address> masters = slots_.masters();
  lock.unlock();
  for (const Address& master : masters) give_back(run_on(master, false, operation));
}

}  // namespace hotstart::net::redis
