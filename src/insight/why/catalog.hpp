#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/entry/tier.hpp"
#include "insight/why/history.hpp"

namespace hotstart::why {

/// A tier, as a place to look for entries that are like a key. What it gives is not to be trusted.
/// Its functions throw std::runtime_error if the tier fails.
class Catalog {
 public:
  struct Stored {
    std::string record;
    /// Whether it is known to have had a hit.
    bool reused = false;
    /// Key::about, which only a directory knows.
    std::string subject{};
  };

  /// Null for a tier that cannot be searched.
  static std::unique_ptr<Catalog> of(const std::shared_ptr<entry::Tier>& tier);

  Catalog(std::string name, std::size_t reads) : name_(std::move(name)), reads_(reads) {}
  virtual ~Catalog() = default;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// How many entries are worth reading for one explanation.
  [[nodiscard]] std::size_t reads() const noexcept { return reads_; }
  /// Those of that family, among any others. They stay valid as long as the catalog.
  virtual const std::vector<Trace>& traces(std::uint32_t family) = 0;
  /// Nothing if the entry is gone or damaged.
  virtual std::optional<Stored> read(const Trace& trace) = 0;
  /// Whether a key that has a trace here has no entry, if the miss would not have said so.
  virtual bool lost(const Digest& /*key*/) { return false; }

 private:
  std::string name_;
  std::size_t reads_;
};

}  // namespace hotstart::why
