#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/clock.hpp"
#include "core/entry/fault.hpp"
#include "core/lease/lease.hpp"
#include "hotstart/key.hpp"

namespace hotstart::remote {

struct StoreOptions {
  /// To connect, or to make progress.
  os::Duration timeout{};
  /// A lease's holder is given up after this long without a heartbeat.
  os::Duration lease{};
  /// Of files that the store makes; 0 if it is read-only.
  mode_t file_mode = 0;
  /// For what is odd but no fault. Only the first message is shown. Not to be called under a lock.
  std::function<void(std::string_view)> warn = [](std::string_view /*message*/) {};
};

/// A place outside this machine that keeps parcels by key. It treats them as opaque bytes, and does
/// not retry, back off or verify: Remote does that for all stores. It keeps each format version in
/// a namespace of its own.
///
/// Its functions are thread-safe and throw Fault. They work in the child of a fork, which must not
/// use or shut down the parent's connections. Making a store touches no network.
class Store {
 public:
  /// What it throws must pass through `get` unchanged. That need not be a std::exception.
  using Sink = std::function<void(std::string_view)>;

  virtual ~Store() = default;

  /// Streams the parcel to `sink`. False if there is none.
  virtual bool get(const Digest& key, const Sink& sink) = 0;
  virtual bool contains(const Digest& key) = 0;
  /// Replaces any parcel of that key, so that a reader sees the one or the other.
  virtual void put(const Digest& key, std::string_view parcel) = 0;
  /// Does nothing if there is none, or if this kind of server cannot remove.
  virtual void remove(const Digest& key) = 0;
  /// Nothing if this kind of server cannot list.
  virtual std::optional<std::vector<Digest>> list() { return std::nullopt; }

  /// After a burst of requests, for a kind of server that never closes a connection itself.
  virtual void close_idle_connections() {}

  /// Null if it cannot hold leases. The first call may ask the server. The store outlives its
  /// requests.
  virtual const lease::LeaseStore* leases() { return nullptr; }
};

}  // namespace hotstart::remote
