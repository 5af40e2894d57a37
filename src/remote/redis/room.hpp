#pragma once

#include <cstdint>

#include "remote/redis/client.hpp"

namespace hotstart::net::redis {

/// Keeps one large upload from evicting what everyone else has on a server. Its functions throw a
/// Fault of the kind `too_large`.
class Room {
 public:
  /// Refuses a parcel that would evict others, and take more than half of `maxmemory`.
  Room(Client& client, Slot slot, std::uint64_t size);

  /// For each chunk, `ask` after its commands and `check` after their replies. A server that will
  /// not tell its size is watched instead, and the upload ends once a quarter of the keys are gone.
  void ask(Connection& connection) const;
  void check(Connection& connection) const;

 private:
  std::uint64_t size_;
  /// Zero if the server is not watched.
  std::int64_t keys_ = 0;
};

}  // namespace hotstart::net::redis
