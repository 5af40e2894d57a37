#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "hotstart/detail/export.hpp"
#include "hotstart/key.hpp"

namespace hotstart {

/// A remote of the program's own; see Settings::tiers. It keeps opaque bytes under a digest, and
/// the cache does the rest: it compresses, signs, verifies, and uploads in the background.
///
/// Its functions are called from several threads at once, also in the child of a fork, and must
/// return in bounded time. One that throws costs a miss and one warning, and the tier is left alone
/// for a while.
class HOTSTART_API Tier {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;

  virtual ~Tier() = default;

  /// For messages, so without secrets.
  [[nodiscard]] virtual std::string name() const = 0;
  /// If true, `put` is never called.
  [[nodiscard]] virtual bool readonly() const { return false; }

  /// Passes the stored bytes to `sink`, in pieces of any size. False if there are none.
  /// `sink` throws to end a transfer early.
  virtual bool get(const Digest& key, const Sink& sink) = 0;
  /// Replaces whatever is stored under `key`.
  virtual void put(const Digest& key, std::span<const std::byte> bytes) = 0;
  /// The cache never calls it: what one host rejects may be of use to others.
  virtual void remove(const Digest& /*key*/) {}
};

}  // namespace hotstart
