#include "cache/tier_chain.hpp"

#include <algorithm>

#include "encoding/wire.hpp"
#include "key/file_digest.hpp"
#include "key/key_data.hpp"
#include "os/run_tally.hpp"
#include "pack/pack.hpp"
#include "remote/interruption.hpp"

namespace hotstart::detail {
namespace {

using disk::Miss;
using disk::TierKind;

std::shared_ptr<disk::DiskTier> open_disk(const settings::Config& config,
                                          const settings::DirectoryChoice& place) {
  if (!place.dir) return nullptr;
  return std::make_shared<disk::DiskTier>(disk::Layout(*place.dir, config.file_mode()),
                                          disk::Budget{config.max_size, config.max_entries},
                                          !config.shared);
}

/// The first tier's reason stands.
void note(Lookup& lookup, Miss miss, std::string detail) {
  if (lookup.cause.miss == Miss::absent) lookup.cause = {miss, std::move(detail)};
}

}  // namespace

TierChain::TierChain(const settings::Config& config, const settings::DirectoryChoice& place)
    : disk_(open_disk(config, place)),
      disk_is_shared_(disk_ && (config.shared || disk_->layout().mount().network)),
      witness_(std::make_shared<Witness>(config.log,
                                         disk_ ? std::optional(disk_->layout()) : std::nullopt)),
      fleet_(witness_, disk_, os::saturate(config.lease)) {
  if (config.disable) return;
  if (config.memory_size > 0) add(memory_ = std::make_shared<MemoryTier>(config.memory_size));
  if (disk_) {
    add(disk_);
    disk_->count_in(std::shared_ptr<disk::Counters>(witness_, &witness_->counters));
    digests_ =
        std::make_shared<key::DigestTable>(*place.dir / key::kDigestTableName, config.file_mode());
    key::offer_digest_table(digests_);
  }
  for (const auto& dir : place.read_only) {
    add(std::make_shared<disk::DiskTier>(disk::Layout(dir, 0), disk::Budget{}));
  }
  const bool has_outside = !config.remotes.empty() || !config.tiers.empty();
  // Where nothing can be compiled instead, an entry that was refused once gets another chance.
  if (disk_ && !config.require_hit &&
      (has_outside || disk_is_shared_ || !place.read_only.empty())) {
    rejections_.keep_in(disk_->layout(), disk_is_shared_);
  }
  if (!has_outside) return;
  remote::Context outside = context(config);
  for (const settings::Url& url : config.remotes) {
    if (url.kind == settings::Url::Kind::pack) {
      add(std::make_shared<pack::Pack>(url.path, outside));
      continue;
    }
    outside.store.warn = [witness = witness_, name = url.name](std::string_view message) {
      witness->logger.warn_once(name, "{}: {}", name, message);
    };
    add_remote(std::make_shared<remote::Remote>(url, outside));
  }
  for (const auto& tier : config.tiers) add_remote(std::make_shared<remote::Remote>(tier, outside));
}

remote::Context TierChain::context(const settings::Config& config) const {
  return {.trust = remote::Trust(config),
          .store = {.timeout = os::saturate(config.timeout),
                    .lease = os::saturate(config.lease),
                    .file_mode = config.file_mode()},
          .largest_entry = config.max_size,
          .place = [disk = disk_] { return disk ? disk->layout().new_unnamed() : os::Fd(); },
          .can_compile = !config.require_hit};
}

void TierChain::add(std::shared_ptr<entry::Tier> tier) {
  const bool is_directory = dynamic_cast<const disk::DiskTier*>(tier.get()) != nullptr;
  TierKind kind = is_directory ? TierKind::disk : TierKind::pack;
  if (tier == memory_) kind = TierKind::memory;
  links_.push_back({std::move(tier), fleet_.remotes().size(), false, kind});
}

void TierChain::add_remote(std::shared_ptr<remote::Remote> remote) {
  add(remote);
  links_.back().is_remote = true;
  links_.back().kind = TierKind::remote;
  fleet_.add(std::move(remote));
}

std::vector<std::shared_ptr<entry::Tier>> TierChain::tiers() const {
  std::vector<std::shared_ptr<entry::Tier>> all(links_.size());
  std::ranges::transform(links_, all.begin(), &Link::tier);
  return all;
}

bool TierChain::usable(const entry::Image& image, entry::Roots roots, Lookup& why_not) {
  if (rejections_.covers(image.header())) return false;
  if (image.head().inputs.empty()) return true;
  auto change = entry::changed_input(image.head().inputs, roots, digests_.get());
  if (change) note(why_not, Miss::stale, std::move(*change));
  return !change;
}

entry::ImagePtr TierChain::get_from(const Link& link, const Key& key, entry::Roots roots,
                                    Lookup& lookup) {
  entry::Tier& tier = *link.tier;
  if (lookup.cause.miss == Miss::absent) lookup.tier = link.kind;
  try {
    entry::ImagePtr image = tier.get(key.digest());
    if (image && usable(*image, roots, lookup)) return image;
  } catch (const remote::Untrusted& doubt) {
    witness_->logger.warn_once("untrusted", "the entry of {} in {} is not used, since {}",
                               key::label(key), tier.name(), doubt.what());
    note(lookup, Miss::untrusted, doubt.what());
  } catch (const wire::Malformed& damage) {
    witness_->logger.warn_once("damage",
                               "the entry of {} in {} is damaged, and will be made again: {}",
                               key::label(key), tier.name(), damage.what());
    note(lookup, Miss::damaged, damage.what());
  } catch (const os::Error& error) {
    witness_->report(tier.name(), error);
    note(lookup, Miss::unreadable, error.what());
  } catch (const remote::Fault& fault) {
    remote::Interruption::rethrow();
    witness_->report(tier.name(), fault);
    note(lookup, Miss::unreachable, fmt::format("{} is failing: {}", tier.name(), fault.what()));
  }
  return nullptr;
}

Lookup TierChain::get(const Key& key, entry::Roots roots, Reach reach) {
  fleet_.resume_uploads();
  Lookup lookup;
  for (const Link& link : links_) {
    if (link.is_remote && reach != Reach::everywhere) break;
    const os::Duration start = link.is_remote ? os::monotonic_now() : os::Duration::zero();
    lookup.image = get_from(link, key, roots, lookup);
    if (!lookup.image) continue;
    lookup.tier = link.kind;
    if (link.tier == memory_) {
      if (disk_) disk_->touch(*lookup.image);
      return lookup;
    }
    promote(link, lookup.image);
    if (link.is_remote) {
      os::add_to_run(os::RunEvent::Kind::fetch, key.digest(), key.name(),
                     os::monotonic_now() - start);
    } else if (reach != Reach::unshared) {
      os::add_to_run(os::RunEvent::Kind::hit, key.digest(), key.name());
    }
    return lookup;
  }
  note_rejection(key, lookup);
  return lookup;
}

Lookup TierChain::find(const Key& key, entry::Roots roots, std::string& place) {
  Lookup lookup;
  for (const Link& link : links_) {
    lookup.image = get_from(link, key, roots, lookup);
    if (!lookup.image) continue;
    place = link.tier->name();
    return lookup;
  }
  note_rejection(key, lookup);
  return lookup;
}

void TierChain::note_rejection(const Key& key, Lookup& lookup) {
  if (auto why = rejections_.reason(key.digest())) {
    note(lookup, Miss::rejected, std::move(*why));
  }
}

std::vector<entry::ImagePtr> TierChain::get_each(const Key& key) {
  std::vector<entry::ImagePtr> images;
  for (const Link& link : links_) {
    Lookup ignored;
    auto image = link.tier != memory_ ? get_from(link, key, {}, ignored) : nullptr;
    if (image) images.push_back(std::move(image));
  }
  return images;
}

void TierChain::promote(const Link& source, const entry::ImagePtr& image) {
  if (memory_) memory_->put(image);
  if (source.tier == disk_ || source.tier->serves_in_place()) return;
  if (disk_) put_in(*disk_, image);
  fleet_.upload(image, source.remotes_before);
}

std::string TierChain::put_in(entry::Tier& tier, const entry::ImagePtr& image) {
  try {
    tier.put(image);
    return {};
  } catch (const os::Error& error) {
    witness_->report(tier.name(), error);
    return error.what();
  }
}

entry::ImagePtr TierChain::put(const Key& key, const entry::Draft& draft,
                               std::unique_ptr<lease::Lease> lease, Reach reach) {
  fleet_.resume_uploads();
  std::string not_stored;
  if (disk_ && !disk_->has_room_for(draft.size())) {
    witness_->logger.warn_once("too large",
                               "the entry of {} has {} bytes, more than max_size, and is not kept",
                               key::label(key), draft.size());
    not_stored = fmt::format("its {} bytes are more than max_size", draft.size());
  }
  entry::ImagePtr image =
      draft.to_memory([&] { return disk_ ? disk_->layout().new_unnamed() : os::Fd(); });
  if (memory_) memory_->put(image);
  if (disk_) not_stored += put_in(*disk_, image);
  if (!not_stored.empty()) witness_->journal.note_loss(key, Miss::unstored, not_stored);
  if (reach == Reach::everywhere) fleet_.upload(image, fleet_.remotes().size(), std::move(lease));
  return image;
}

std::optional<Checksum> TierChain::entry_in(const Link& link, const Digest& key) {
  entry::ImagePtr image;
  os::attempt([&] { image = link.tier->get(key); });
  if (!image || rejections_.covers(image->header())) return std::nullopt;
  return image->header().head_checksum;
}

void TierChain::reject(const Key& key, std::string_view why) {
  std::optional<Checksum> refused = rejections_.last_served(key.digest());
  for (auto link = links_.begin(); !refused && link != links_.end(); ++link) {
    refused = entry_in(*link, key.digest());
  }
  for (const Link& link : links_) {
    const bool is_own = link.tier == memory_ || (link.tier == disk_ && !disk_is_shared_);
    try {
      if (is_own && entry_in(link, key.digest()) == refused) link.tier->remove(key.digest());
    } catch (const os::Error& error) {
      witness_->report(link.tier->name(), error);
    }
  }
  rejections_.add(key.digest(), refused, std::string(why));
  witness_->journal.note_loss(key, Miss::rejected, why);
}

Stats TierChain::stats() {
  witness_->counters.flush();
  Stats stats = witness_->counters.counts().total().stats();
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
