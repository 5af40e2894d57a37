#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "hotstart/key.hpp"

namespace hotstart::lease {

/// One process's bid for the turn to compile a key. Its destructor gives up the turn, if it has it.
/// A lease only saves work: nothing goes wrong if two processes believe that they hold one.
class Lease {
 public:
  enum class Poll : std::uint8_t {
    acquired,
    busy,
    /// Busy, but not with the holder of the last poll, who may have published.
    changed_hands,
  };

  virtual ~Lease() = default;

  /// Takes the lease if it is free, or its holder is dead or silent. Never waits. Throws os::Error.
  virtual Poll poll() = 0;
  /// Who held it at the last poll, for people to read.
  [[nodiscard]] virtual std::string holder() const = 0;
};

class LeaseStore {
 public:
  virtual ~LeaseStore() = default;

  [[nodiscard]] virtual std::unique_ptr<Lease> bid(const Digest& key) const = 0;
};

}  // namespace hotstart::lease
