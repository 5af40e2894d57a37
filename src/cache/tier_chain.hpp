#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cache/fleet.hpp"
#include "cache/memory_tier.hpp"
#include "cache/rejections.hpp"
#include "cache/witness.hpp"
#include "disk/disk_tier.hpp"
#include "entry/draft.hpp"
#include "entry/inputs.hpp"
#include "key/digest_table.hpp"
#include "settings/config.hpp"
#include "settings/directory.hpp"

namespace hotstart::detail {

struct Lookup {
  /// Null on a miss.
  entry::ImagePtr image{};
  why::Cause cause{};
  /// The tier that had the entry or gave the cause, else the last that was asked.
  disk::TierKind tier = disk::TierKind::none;
};

enum class Reach : std::uint8_t {
  /// The tiers before the first remote.
  near,
  /// `near`, for an entry of use to this machine alone, which a run's label must not name either.
  unshared,
  everywhere,
};

/// A Cache's tiers in lookup order. This is where a tier's fault becomes a miss and one warning.
class TierChain {
 public:
  TierChain(const settings::Config& config, const settings::DirectoryChoice& place);

  /// The first entry that is intact and whose inputs are unchanged, which is then also copied to
  /// the tiers before its own.
  Lookup get(const Key& key, entry::Roots roots, Reach reach);
  /// The same without copying it. On a hit, `place` becomes the name of the tier.
  Lookup find(const Key& key, entry::Roots roots, std::string& place);
  /// What each tier but memory has for `key`, without copying any.
  std::vector<entry::ImagePtr> get_each(const Key& key);
  /// Stores it wherever it can within `reach`, and returns it in any case. `lease` is held until
  /// the remotes have it, which may be much later.
  entry::ImagePtr put(const Key& key, const entry::Draft& draft,
                      std::unique_ptr<lease::Lease> lease, Reach reach);
  /// Passes over the entry that this thread was served last, or else the nearest, and removes the
  /// copies of it that nobody shares.
  void reject(const Key& key, std::string_view why);
  void note_served(const entry::Image& image) const noexcept {
    rejections_.note_served(image.header());
  }

  /// Whether `get` would return that entry if a tier had it.
  bool usable(const entry::Image& image, entry::Roots roots, Lookup& why_not);

  /// Null without a directory.
  [[nodiscard]] const std::shared_ptr<disk::DiskTier>& disk() const noexcept { return disk_; }
  /// In lookup order.
  [[nodiscard]] std::vector<std::shared_ptr<entry::Tier>> tiers() const;
  [[nodiscard]] key::DigestTable* digests() const noexcept { return digests_.get(); }
  [[nodiscard]] Fleet& fleet() noexcept { return fleet_; }
  [[nodiscard]] Witness& witness() const noexcept { return *witness_; }
  [[nodiscard]] Stats stats();

  /// For remotes and packs. Throws UsageError for a bad `signing_key`.
  [[nodiscard]] remote::Context context(const settings::Config& config) const;

 private:
  struct Link {
    std::shared_ptr<entry::Tier> tier;
    /// How many remotes come before it.
    std::size_t remotes_before = 0;
    bool is_remote = false;
    disk::TierKind kind = disk::TierKind::disk;
  };

  void add(std::shared_ptr<entry::Tier> tier);
  void add_remote(std::shared_ptr<remote::Remote> remote);
  entry::ImagePtr get_from(const Link& link, const Key& key, entry::Roots roots, Lookup& lookup);
  void promote(const Link& source, const entry::ImagePtr& image);
  /// Returns why the tier could not take it; empty if it could.
  std::string put_in(entry::Tier& tier, const entry::ImagePtr& image);
  /// The checksum of that tier's entry, unless it is rejected already.
  std::optional<Checksum> entry_in(const Link& link, const Digest& key);
  void note_rejection(const Key& key, Lookup& lookup);

  std::shared_ptr<disk::DiskTier> disk_;
  /// With other users or hosts.
  bool disk_is_shared_;
  std::shared_ptr<Witness> witness_;
  std::shared_ptr<MemoryTier> memory_;
  std::vector<Link> links_;
  std::shared_ptr<key::DigestTable> digests_;
  Rejections rejections_;
  Fleet fleet_;
};

}  // namespace hotstart::detail
