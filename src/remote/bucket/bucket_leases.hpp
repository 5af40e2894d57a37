#pragma once

// A lease is the object `leases/v1/<key>`, which holds its holder's record or says that it is free.
// Every change is a write on the condition that the object is still the one last seen, and no two
// bodies are equal, since equal bodies have equal ETags. Nothing is ever deleted: servers ignore
// conditions on DELETE.
//
// Known races, each of which costs at most a repeated compile:
//  - A lifecycle rule removes the object while it is held.
//  - The server honours conditions one at a time, as the probe asks, but not between racers.

#include <atomic>
#include <memory>
#include <utility>

#include "core/lease/lease.hpp"
#include "remote/bucket/bucket.hpp"

namespace hotstart::net {

class BucketLeases final : public lease::LeaseStore {
 public:
  /// A holder is given up after `silence` without a heartbeat.
  BucketLeases(std::shared_ptr<const Bucket> bucket, os::Duration silence)
      : bucket_(std::move(bucket)), silence_(silence) {}

  /// Whether the server refuses writes whose conditions are false. Some accept them all. It asks
  /// until it has an answer, and throws Fault while there is none.
  bool probe();

  /// Only once `probe` has said yes.
  [[nodiscard]] std::unique_ptr<lease::Lease> request_lease(const Digest& key) const override;
  [[nodiscard]] std::optional<std::vector<lease::Holding>> holdings() const override;

 private:
  enum class Verdict : std::uint8_t { unknown, unfit, fit };

  [[nodiscard]] bool refuses_false_conditions() const;

  std::shared_ptr<const Bucket> bucket_;
  os::Duration silence_;
  std::atomic<Verdict> verdict_{Verdict::unknown};
};

}  // namespace hotstart::net
