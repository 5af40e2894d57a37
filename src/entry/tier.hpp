#pragma once

#include <string>

#include "entry/image.hpp"

namespace hotstart::entry {

/// A place that keeps entries. It knows the entry format, and nothing of other tiers. All
/// functions are thread-safe, and throw os::Error (a remote, its Fault) when the place itself
/// fails.
class Tier {
 public:
  virtual ~Tier() = default;

  /// For messages.
  [[nodiscard]] virtual const std::string& name() const noexcept = 0;

  /// A verified entry, or null if there is none. Throws wire::Malformed for a damaged one.
  virtual ImagePtr get(const Digest& key) = 0;
  /// Replaces any entry of that key. A tier that is too small only drops the old one, and one
  /// that is read-only does nothing.
  virtual void put(const ImagePtr& image) = 0;
  virtual void remove(const Digest& key) = 0;

  /// Whether a hit here is as cheap as one on disk, so that a copy there would only cost room.
  [[nodiscard]] virtual bool serves_in_place() const noexcept { return false; }
};

}  // namespace hotstart::entry
