#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/settings/url.hpp"
#include "hotstart/detail/mutex.hpp"
#include "remote/module/pool.hpp"
#include "remote/redis/cluster.hpp"
#include "remote/redis/connection.hpp"

namespace hotstart::net::redis {

/// Runs operations on a server, or on the node of a cluster that has their slot. It is thread-safe,
/// keeps connections for the next operation, and throws Fault.
class Client {
 public:
  /// It is called again after a redirection, and if its connection turns out to have been closed
  /// while it was kept. So it must go on from where it was, or do no harm by starting over.
  using Operation = std::function<void(Connection&)>;

  Client(const settings::Url& url, os::Duration timeout);

  void run(Slot slot, const Operation& operation) { give_back(run_and_keep(slot, operation)); }
  Reply call(Slot slot, Connection::Command command);
  void run_on_each_master(const Operation& operation);

  /// `run` that leaves the connection to the caller, who may give it back.
  std::unique_ptr<Connection> run_and_keep(Slot slot, const Operation& operation);
  void give_back(std::unique_ptr<Connection> connection);
  void close_idle();

  [[nodiscard]] os::Duration timeout() const noexcept { return timeout_; }
  /// Whether an operation has just timed out. What can be left out is then not worth another wait.
  [[nodiscard]] bool silent() const { return os::monotonic_now() < silent_until_.load(); }

 private:
  std::unique_ptr<Connection> run_on(const Address& node, bool asking, const Operation& operation);
  std::unique_ptr<Connection> take_idle(const Address& node);
  void close_idle(const Address& node);
  [[nodiscard]] std::unique_ptr<Connection> connect(const Address& node) const;
  void log_in(Connection& connection) const;
  /// False if the node will not say who has which slots.
  bool learn_slots(Connection& connection);
  Address node_for(Slot slot);

  settings::Url url_;
  os::Duration timeout_;
  std::atomic<os::Duration> silent_until_{};

  detail::Mutex mutex_;
  SlotMap slots_;
  Pool<Connection> idle_;
};

}  // namespace hotstart::net::redis
