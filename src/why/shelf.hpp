#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "disk/history.hpp"
#include "entry/tier.hpp"

namespace hotstart::why {

/// A tier, as a place to look for entries that are like a key. What it gives is not to be trusted.
/// Its functions throw std::runtime_error if the tier fails.
class Shelf {
 public:
  struct Stored {
    std::string record;
    /// Whether it is known to have had a hit.
    bool reused = false;
  };

  /// Null for a tier that cannot be searched.
  static std::unique_ptr<Shelf> of(const std::shared_ptr<entry::Tier>& tier);

  virtual ~Shelf() = default;

  [[nodiscard]] virtual const std::string& name() const noexcept = 0;
  /// How many entries are worth reading for one explanation.
  [[nodiscard]] virtual std::size_t reads() const noexcept = 0;
  /// Those of that family, among any others. They stay valid as long as the shelf.
  virtual const std::vector<disk::Trace>& traces(std::uint32_t family) = 0;
  /// Nothing if the entry is gone or damaged.
  virtual std::optional<Stored> read(const disk::Trace& trace) = 0;
  /// Whether a key that has a trace here has no entry, if the miss would not have said so.
  virtual bool lost(const Digest& /*key*/) { return false; }
};

}  // namespace hotstart::why
