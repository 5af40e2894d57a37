#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "api/wiring.hpp"
#include "core/entry/shared_set.hpp"
#include "transfer/label.hpp"

namespace hotstart::transfer {

// Sets grow on many hosts. So they are merged where any other entry is copied.

/// Null unless it is a label, a directory's listing or a list of variants.
entry::Merge merge_for(const entry::Head& head) noexcept;

/// This machine's directory and the tiers outside it, for work by digest and in bulk. Unlike a
/// Cache, it counts no hits and hides no faults. Thread-safe.
class Endpoints {
 public:
  enum class Use : std::uint8_t { reading, writing, prefetching };

  /// One word of the `remote` setting.
  struct Outside {
    settings::Url url;
    std::shared_ptr<entry::Tier> tier;
    /// The same object, or null for a pack.
    remote::Remote* remote = nullptr;
  };

  /// Throws Error if there is no directory, or if it is for writing and `readonly` is set.
  Endpoints(settings::Config config, Use use);

  [[nodiscard]] const settings::Config& config() const noexcept { return config_; }
  [[nodiscard]] const remote::Context& context() const noexcept { return context_; }
  [[nodiscard]] const std::vector<Outside>& outside() const noexcept { return outside_; }
  [[nodiscard]] const events::Stream& events() const noexcept { return wiring_.chain->events(); }
  [[nodiscard]] disk::DiskTier& disk() const noexcept { return *wiring_.chain->disk(); }
  /// The directory as a tier whose reads do not count as uses.
  [[nodiscard]] entry::Tier& local() const noexcept { return *local_; }

  /// How many entries were dropped to make room for what it stored.
  [[nodiscard]] std::uint64_t evictions() const {
    return wiring_.counters->counts().total()[sinks::Counter::evictions];
  }

  /// Of any kind. False if it is a set that brings no news. Throws if it cannot stay.
  bool store(const entry::BlobPtr& blob) const;
  /// The same for a tier outside.
  bool send(entry::Tier& tier, const entry::BlobPtr& blob) const;

 private:
  settings::Config config_;
  detail::Wiring wiring_;
  remote::Context context_;
  std::shared_ptr<entry::Tier> local_;
  std::vector<Outside> outside_;
  /// Writers poll for the ledger's lock, so more than a few at once only get in each other's way.
  mutable std::array<std::mutex, 4> write_lanes_;
};

}  // namespace hotstart::transfer
