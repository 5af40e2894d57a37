#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/os/clock.hpp"
#include "core/lease/needs.hpp"
#include "core/lease/record.hpp"
#include "hotstart/key.hpp"

namespace hotstart::lease {

/// One process's request for the turn to compile a key. While it has the turn it shows that it is
/// alive, and its destructor, which may run on any thread, gives the turn up. In the child of a
/// fork the destructor does nothing. A lease only saves work: nothing goes wrong if two processes
/// believe that they hold one.
class Lease {
 public:
  enum class Poll : std::uint8_t {
    acquired,
    busy,
    /// Not ours, and not with the holder of the last poll, who may have published. A store may say
    /// this once of a lease that has come free, to spare the server a take by each waiter.
    changed_hands,
  };

  virtual ~Lease() = default;

  /// Takes the lease if it is free, or its holder is dead or silent. Never waits for the holder.
  /// Throws os::Error, or a remote's Fault, after which it may be called again.
  virtual Poll poll() = 0;
  /// What its holder said at the last poll.
  [[nodiscard]] virtual std::optional<HolderRecord> holder_record() const = 0;
  /// Who that was, for people to read.
  [[nodiscard]] std::string holder() const { return describe(holder_record()); }
  /// Before the first poll. While the lease is held, its record follows `needs`.
  virtual void show(std::shared_ptr<Needs> needs) { needs_ = std::move(needs); }

  /// How long a waiter that has `waited` so far goes without a poll, unless there is news.
  [[nodiscard]] virtual os::Duration poll_interval(os::Duration waited) const = 0;
  /// Waits for at most `limit`. True if the store has said that the lease was given up. No throw.
  virtual bool await_news(os::Duration limit) {
    os::sleep_for(limit);
    return false;
  }

 protected:
  [[nodiscard]] const std::shared_ptr<Needs>& needs() const noexcept { return needs_; }

 private:
  std::shared_ptr<Needs> needs_ = std::make_shared<Needs>();
};

/// A lease as an onlooker finds it.
struct Holding {
  Digest key{};
  /// What its holder wrote, for HolderRecord::parse.
  std::string record;
  /// Since the last heartbeat, by this host's wall clock. Zero where a silent lease expires.
  os::Duration silence{};
};

class LeaseStore {
 public:
  virtual ~LeaseStore() = default;

  [[nodiscard]] virtual std::unique_ptr<Lease> request_lease(const Digest& key) const = 0;
  /// For people: it may scan the whole store, and writes nothing. Nothing if it cannot list.
  [[nodiscard]] virtual std::optional<std::vector<Holding>> holdings() const {
    return std::nullopt;
  }
};

}  // namespace hotstart::lease
