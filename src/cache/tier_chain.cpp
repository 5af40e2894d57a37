#include "cache/tier_chain.hpp"

#include "encoding/wire.hpp"
#include "key/file_digest.hpp"
#include "key/key_data.hpp"

namespace hotstart::detail {
namespace {

using disk::Counter;
using Miss = Lookup::Miss;

std::shared_ptr<disk::DiskTier> open_disk(const settings::Config& config,
                                          const settings::DirectoryChoice& place) {
  if (!place.dir) return nullptr;
  return std::make_shared<disk::DiskTier>(disk::Layout(*place.dir, config.file_mode()),
                                          disk::Budget{config.max_size, config.max_entries},
                                          !config.dir && !config.shared);
}

/// The first tier's reason stands.
void note(Lookup& lookup, Miss miss, std::string detail) {
  if (lookup.miss == Miss::absent) lookup = {nullptr, miss, std::move(detail)};
}

}  // namespace

std::string Lookup::reason() const {
  switch (miss) {
    case Miss::damaged:
      return "its entry is damaged: " + detail;
    case Miss::stale:
      return "an input differs: " + detail;
    case Miss::unreadable:
      return detail;
    case Miss::rejected:
      return "its entry was rejected: " + detail;
    case Miss::absent:
      break;
  }
  return "it has no entry";
}

TierChain::TierChain(const settings::Config& config, const settings::DirectoryChoice& place,
                     Logger& logger)
    : logger_(logger),
      disk_(open_disk(config, place)),
      counters_(disk_ ? std::optional(disk_->layout()) : std::nullopt) {
  if (config.disable) return;
  if (config.memory_size > 0) {
    tiers_.push_back(memory_ = std::make_shared<MemoryTier>(config.memory_size));
  }
  if (disk_) {
    tiers_.push_back(disk_);
    digests_ =
        std::make_shared<key::DigestTable>(*place.dir / key::kDigestTableName, config.file_mode());
    key::offer_digest_table(digests_);
  }
  for (const auto* const directories : {&place.read_only, &config.remotes}) {
    for (const auto& dir : *directories) {
      tiers_.push_back(std::make_shared<disk::DiskTier>(disk::Layout(dir, 0), disk::Budget{}));
    }
  }
}

void TierChain::report(const std::string& tier, const os::Error& error) {
  counters_.add(Counter::errors);
  logger_.warn_once(tier, "the cache in {} is failing: {}. Compiles go on, but may be repeated",
                    tier, error.what());
}

bool TierChain::usable(const entry::Image& image, entry::Roots roots, Lookup& why_not) {
  if (any_rejected_ && rejections_.covers(image.header())) return false;
  if (image.head().inputs.empty()) return true;
  auto change = entry::changed_input(image.head().inputs, roots, digests_.get());
  if (change) note(why_not, Miss::stale, std::move(*change));
  return !change;
}

entry::ImagePtr TierChain::get_from(entry::Tier& tier, const Key& key, entry::Roots roots,
                                    Lookup& lookup) {
  try {
    entry::ImagePtr image = tier.get(key.digest());
    if (image && usable(*image, roots, lookup)) return image;
  } catch (const wire::Malformed& damage) {
    logger_.warn_once("damage", "the entry of {} in {} is damaged, and will be made again: {}",
                      key::label(key), tier.name(), damage.what());
    note(lookup, Miss::damaged, damage.what());
  } catch (const os::Error& error) {
    report(tier.name(), error);
    note(lookup, Miss::unreadable, error.what());
  }
  return nullptr;
}

Lookup TierChain::get(const Key& key, entry::Roots roots) {
  Lookup lookup;
  for (auto tier = tiers_.begin(); tier != tiers_.end(); ++tier) {
    lookup.image = get_from(**tier, key, roots, lookup);
    if (!lookup.image) continue;
    for (auto faster = tiers_.begin(); faster != tier; ++faster) put_in(**faster, lookup.image);
    if (disk_ && *tier == memory_) disk_->touch(*lookup.image);
    return lookup;
  }
  if (auto why = any_rejected_ ? rejections_.reason(key.digest()) : std::nullopt) {
    note(lookup, Miss::rejected, std::move(*why));
  }
  return lookup;
}

void TierChain::put_in(entry::Tier& tier, const entry::ImagePtr& image) {
  try {
    tier.put(image);
  } catch (const os::Error& error) {
    report(tier.name(), error);
  }
}

entry::ImagePtr TierChain::put(const Key& key, const entry::Draft& draft) {
  entry::ImagePtr image;
  bool disk_done = false;
  if (disk_ && !disk_->has_room_for(draft.size())) {
    logger_.warn_once("too large",
                      "the entry of {} has {} bytes, more than max_size, and is not kept",
                      key::label(key), draft.size());
  } else if (disk_ && draft.size() >= os::Buffer::kLarge) {
    try {
      image = disk_->put_streaming(draft);
      disk_done = image != nullptr;
    } catch (const os::Error& error) {
      report(disk_->name(), error);
      disk_done = true;
    }
  }
  if (!image) image = draft.to_memory();
  for (const auto& tier : tiers_) {
    if (!disk_done || tier != disk_) put_in(*tier, image);
  }
  if (disk_) counters_.add(Counter::evictions, disk_->take_evictions());
  return image;
}

void TierChain::reject(const Key& key, std::string_view why) {
  std::vector<Checksum> entries;
  for (const auto& tier : tiers_) {
    os::attempt([&] {
      if (const auto image = tier->get(key.digest()))
        entries.push_back(image->header().head_checksum);
    });
    try {
      tier->remove(key.digest());
    } catch (const os::Error& error) {
      report(tier->name(), error);
    }
  }
  rejections_.add(key.digest(), std::move(entries), std::string(why));
  any_rejected_ = true;
}

Stats TierChain::stats() {
  if (disk_) counters_.add(Counter::evictions, disk_->take_evictions());
  counters_.flush();
  Stats stats = counters_.stats();
  if (disk_) {
    const disk::Usage usage = disk::Ledger::read_total(disk_->layout());
    stats.entries = usage.entries;
    stats.bytes = usage.bytes;
  } else if (memory_) {
    stats.entries = memory_->entries();
    stats.bytes = memory_->bytes();
  }
  return stats;
}

}  // namespace hotstart::detail
