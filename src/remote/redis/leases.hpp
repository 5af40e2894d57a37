#pragma once

// A lease is a string that holds a lease::HolderRecord and expires by itself, so the server's clock
// is what gives up a silent holder. Its release is published on a channel of the same name. An
// expiry is not, and a subscription can be lost or denied, so waiters also poll.
//
// A heartbeat is the same script as a request. So it also puts back a lease that the server dropped
// in a flush, an eviction or a restart.
//
// Known races, each of which costs at most a repeated compile:
//  - A waiter finds a dropped lease free before its holder's next heartbeat.
//  - A cluster fails over to a replica that had not yet heard of the lease.

#include <memory>
#include <utility>

#include "core/lease/lease.hpp"
#include "remote/redis/client.hpp"
#include "remote/redis/names.hpp"

namespace hotstart::net::redis {

class Leases final : public lease::LeaseStore {
 public:
  /// A holder is given up after `silence` without a heartbeat.
  Leases(std::shared_ptr<Client> client, Names names, os::Duration silence)
      : client_(std::move(client)), names_(std::move(names)), silence_(silence) {}

  [[nodiscard]] std::unique_ptr<lease::Lease> request_lease(const Digest& key) const override;
  [[nodiscard]] std::optional<std::vector<lease::Holding>> holdings() const override;

 private:
  std::shared_ptr<Client> client_;
  Names names_;
  os::Duration silence_;
};

}  // namespace hotstart::net::redis
