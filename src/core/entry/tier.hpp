#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/encoding/wire.hpp"
#include "core/entry/blob.hpp"
#include "core/lease/lease.hpp"

namespace hotstart::entry {

/// The numbers are stored.
enum class TierKind : std::uint8_t { none, memory, disk, pack, remote };

/// A place that keeps entries. It knows the entry format, and nothing of other tiers. All
/// functions are thread-safe, and throw os::Error or Fault when the place itself fails.
class Tier {
 public:
  virtual ~Tier() = default;

  /// For messages.
  [[nodiscard]] virtual const std::string& name() const noexcept = 0;
  [[nodiscard]] virtual TierKind kind() const noexcept = 0;
  [[nodiscard]] virtual bool writable() const noexcept = 0;

  /// A verified entry, or null if there is none. Throws wire::Malformed for a damaged one.
  virtual BlobPtr get(const Digest& key) = 0;
  virtual bool contains(const Digest& key) { return get_intact(key) != nullptr; }
  /// Replaces any entry of that key. A tier that is too small only drops the old one, and one
  /// that is read-only does nothing.
  virtual void put(const BlobPtr& blob) = 0;
  /// The same for a set, which is stored exactly as it is. See entry/shared_set.hpp.
  virtual void put_set(const BlobPtr& blob) { put(blob); }
  virtual void remove(const Digest& key) = 0;

  /// Null if it cannot hold leases.
  virtual std::unique_ptr<lease::Lease> request_lease(const Digest& /*key*/) { return nullptr; }

  /// Whether a hit here is as cheap as one on disk, so that a copy there would only cost room.
  [[nodiscard]] virtual bool serves_in_place() const noexcept { return false; }

  /// Null also if the entry is damaged or not trusted.
  BlobPtr get_intact(const Digest& key) {
    try {
      return get(key);
    } catch (const wire::Malformed&) {
      return nullptr;
    }
  }
};

}  // namespace hotstart::entry
