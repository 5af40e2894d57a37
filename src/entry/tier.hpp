#pragma once

#include <string>

#include "entry/image.hpp"

namespace hotstart::entry {

/// A place that keeps entries. It knows the entry format, and nothing of other tiers. All
/// functions are thread-safe, and throw os::Error when the place itself fails.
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
};

}  // namespace hotstart::entry
