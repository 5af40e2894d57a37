#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "remote/redis/connection.hpp"

namespace hotstart::net::redis {

using Slot = std::uint16_t;

/// The slot of all names that have `tag` in braces.
Slot slot_of(std::string_view tag) noexcept;

/// Where a MOVED or ASK from `sender` points. Throws Fault if it names no address.
Address redirection(const ErrorReply& reply, const Address& sender);

/// What is known of who serves which slot. A server by itself is a cluster of which nothing is ever
/// learnt. It may be out of date: a node that is asked in vain says whom to ask.
class SlotMap {
 public:
  explicit SlotMap(Address seed) : seed_(seed), nodes_{std::move(seed)} {}

  [[nodiscard]] const Address& node_for(Slot slot) const;
  /// None until `learn` has found some.
  [[nodiscard]] std::vector<Address> masters() const;

  /// From the answer of `sender` to CLUSTER SLOTS. What is malformed in it is left out.
  void learn(const Reply& slots, const Address& sender);
  void learn(Slot slot, const Address& owner);
  /// For a node that cannot be reached. Its slots are asked of another, which knows its successor.
  void forget(const Address& node);

 private:
  struct Range {
    Slot first = 0;
    Address owner;
  };

  Address seed_;
  /// Replicas too. The first is asked for slots that have no known owner.
  std::vector<Address> nodes_;
  /// By their last slot.
  std::map<Slot, Range> ranges_;
};

}  // namespace hotstart::net::redis
