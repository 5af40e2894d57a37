#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/cache/fleet.hpp"
#include "core/cache/memory_tier.hpp"
#include "core/cache/rejections.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/entry/conditions.hpp"
#include "core/entry/draft.hpp"
#include "core/events/stream.hpp"
#include "core/key/digest_table.hpp"
#include "core/settings/config.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::detail {

/// What one call asks for, however often it looks.
struct Query {
  const Key& key;
  const Options& options;
  /// What its check has refused, by Header::identity, and why. It is not asked again.
  std::vector<std::pair<Checksum, std::string>> refused{};
};

struct Lookup {
  /// Null on a miss.
  entry::BlobPtr blob{};
  events::Cause cause{};
  /// The tier that had the entry or gave the cause, else the last that was asked.
  entry::TierKind tier = entry::TierKind::none;
};

enum class Reach : std::uint8_t {
  /// The tiers before the first remote.
  near,
  /// `near`, for an entry of use to this machine alone, of which no event tells.
  unshared,
  everywhere,
};

/// A Cache's tiers in lookup order. This is where a tier's fault becomes a miss and one warning.
class TierChain {
 public:
  using Tiers = std::vector<std::shared_ptr<entry::Tier>>;

  /// Memory comes first, then `disk`, which may be null, then `others`.
  TierChain(const settings::Config& config, std::shared_ptr<const events::Stream> events,
            std::shared_ptr<disk::DiskTier> disk, const Tiers& others);

  /// The first entry that is intact and whose conditions hold, which is then also copied to the
  /// tiers before its own.
  Lookup get(Query& query, Reach reach);
  /// The same without copying it. On a hit, `place` becomes the name of the tier.
  Lookup find(Query& query, std::string& place);
  /// Whether `get` would return that entry if a tier had it.
  bool serves(const entry::BlobPtr& blob, Query& query, Lookup& why_not);
  /// Each tier's own copy of a set, for the caller to merge.
  std::vector<entry::BlobPtr> copies_of(const Key& key);

  /// Stores it wherever it can within `reach`, and returns it in any case. `lease` is held until
  /// the remotes have it, which may be much later.
  entry::BlobPtr put(const Key& key, const entry::Draft& draft, std::unique_ptr<lease::Lease> lease,
                     Reach reach);
  /// Removes the key's entry without conditions from memory and disk. It would hide a variant.
  void remove_plain(const Key& key);
  /// Passes over `which`, or the entry that was served last, or else the nearest, and removes the
  /// copies of it that nobody shares.
  void reject(const Key& key, std::string_view why, const entry::Blob* which = nullptr);
  void forget_served(const Key& key) const noexcept { rejections_.forget_served(key.digest()); }

  /// A caller's handle on an entry that it is given.
  [[nodiscard]] Entry serve(entry::BlobPtr blob) const;

  /// Null without a directory.
  [[nodiscard]] const std::shared_ptr<disk::DiskTier>& disk() const noexcept { return disk_; }
  /// Null if it has no budget.
  [[nodiscard]] const MemoryTier* memory() const noexcept { return memory_.get(); }
  /// In lookup order.
  [[nodiscard]] const Tiers& tiers() const noexcept { return tiers_; }
  [[nodiscard]] key::DigestTable* digests() const noexcept { return digests_.get(); }
  [[nodiscard]] Fleet& fleet() noexcept { return fleet_; }
  [[nodiscard]] const events::Stream& events() const noexcept { return *events_; }

 private:
  /// One read of a lookup.
  struct Step {
    entry::Tier* tier;
    entry::TierKind kind;
    /// Of the list of the key's variants, and not of the key itself.
    bool of_variants;
    /// How many remotes come before its tier.
    std::size_t remotes_before;
  };
  class Search;

  void plan_steps();
  void promote(const Step& source, const entry::BlobPtr& blob);
  void keep_in_memory(const entry::BlobPtr& blob);
  /// Returns why the disk could not take it; empty if it could.
  std::string keep_on_disk(const entry::BlobPtr& blob);
  void remove_from(entry::Tier& tier, const Digest& key);
  std::optional<Rejections::Served> nearest_entry(const Key& key);

  std::shared_ptr<const events::Stream> events_;
  std::shared_ptr<disk::DiskTier> disk_;
  /// With other users or hosts.
  bool disk_is_shared_;
  /// For another writer of a list of variants.
  os::Duration patience_;
  std::shared_ptr<entry::FileStore> files_;
  std::shared_ptr<MemoryTier> memory_;
  /// Memory has no leases, so those who add to its sets take turns by this.
  Mutex memory_sets_;
  std::atomic<bool> memory_has_sets_{false};
  Tiers tiers_;
  std::vector<Step> steps_;
  std::shared_ptr<key::DigestTable> digests_;
  Rejections rejections_;
  Fleet fleet_;
};

}  // namespace hotstart::detail
