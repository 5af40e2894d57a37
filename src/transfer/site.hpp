#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "cache/tier_chain.hpp"
#include "transfer/label.hpp"

namespace hotstart::transfer {

/// This machine's directory and the tiers outside it, for work by digest and in bulk. Unlike a
/// Cache, it counts no hits and hides no faults. Thread-safe.
class Site {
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
  Site(settings::Config config, Use use);

  [[nodiscard]] const settings::Config& config() const noexcept { return config_; }
  [[nodiscard]] const remote::Context& context() const noexcept { return context_; }
  [[nodiscard]] const std::vector<Outside>& outside() const noexcept { return outside_; }
  [[nodiscard]] detail::Logger& logger() const noexcept { return chain_.witness().logger; }
  [[nodiscard]] disk::DiskTier& disk() const noexcept { return *chain_.disk(); }
  /// The directory as a tier whose reads do not count as uses.
  [[nodiscard]] entry::Tier& local() const noexcept { return *local_; }

  /// How many entries were dropped to make room for what it stored.
  [[nodiscard]] std::uint64_t evictions() const {
    return chain_.witness().counters.counts().total()[disk::Counter::evictions];
  }

  /// Throws if it cannot stay.
  void store(const entry::ImagePtr& image) const;
  /// A bid for a lease among this machine's processes.
  [[nodiscard]] std::unique_ptr<lease::Lease> bid(const Digest& key) const;

  // These merge a label or a listing into a tier's own copy. False if that had it all.
  bool merge_here(const entry::ImagePtr& list) const;
  bool merge_into(remote::Remote& remote, const entry::ImagePtr& list) const;

 private:
  settings::Config config_;
  detail::TierChain chain_;
  remote::Context context_;
  std::shared_ptr<entry::Tier> local_;
  std::vector<Outside> outside_;
  /// Writers poll for the ledger's lock, so more than a few at once only get in each other's way.
  mutable std::array<std::mutex, 4> write_lanes_;
};

}  // namespace hotstart::transfer
