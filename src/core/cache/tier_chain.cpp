// The order of the tiers, and the writing side of TierChain.

#include "core/cache/tier_chain.hpp"

#include <algorithm>
#include <mutex>

#include "core/entry/entry_data.hpp"
#include "core/entry/variants.hpp"
#include "core/key/file_digest.hpp"
#include "core/key/title.hpp"

namespace hotstart::detail {

using entry::TierKind;

TierChain::TierChain(const settings::Config& config, std::shared_ptr<const events::Stream> events,
                     std::shared_ptr<disk::DiskTier> disk, const Tiers& others)
    : events_(std::move(events)),
      disk_(std::move(disk)),
      disk_is_shared_(disk_ && (config.shared || disk_->layout().mount().network)),
      patience_(os::saturate(config.timeout) / 2),
      fleet_(events_, disk_, os::saturate(config.lease), patience_) {
  if (config.disable) return;
  if (config.memory_size > 0) {
    tiers_.push_back(memory_ = std::make_shared<MemoryTier>(config.memory_size));
  }
  if (disk_) {
    tiers_.push_back(disk_);
    if (disk_->can_store_files()) files_ = disk_;
    digests_ = std::make_shared<key::DigestTable>(
        std::filesystem::path(disk_->name()) / key::kDigestTableName, config.file_mode());
    key::offer_digest_table(digests_);
    // Where nothing can be compiled instead, an entry that was refused once gets another chance.
    if (!config.require_hit && (disk_is_shared_ || !others.empty())) {
      rejections_.keep_in(disk_->layout(), disk_is_shared_);
    }
  }
  tiers_.insert(tiers_.end(), others.begin(), others.end());
  plan_steps();
}

// Each tier is asked for the key, then for its variants. But the lists of the directories and packs
// wait until none of those has the key itself, so that a hit in a pack pays for no list.
void TierChain::plan_steps() {
  std::vector<Step> postponed;
  for (const auto& tier : tiers_) {
    Step step{tier.get(), tier->kind(), false, fleet_.remotes().size()};
    if (step.kind == TierKind::remote) {
      steps_.insert(steps_.end(), postponed.begin(), postponed.end());
      postponed.clear();
      fleet_.add(tier);
    }
    steps_.push_back(step);
    step.of_variants = true;
    const bool waits = step.kind == TierKind::disk || step.kind == TierKind::pack;
    (waits ? postponed : steps_).push_back(step);
  }
  steps_.insert(steps_.end(), postponed.begin(), postponed.end());
}

Entry TierChain::serve(entry::BlobPtr blob) const {
  rejections_.note_served(blob->head());
  return entry::make_entry(std::move(blob), files_);
}

void TierChain::promote(const Step& source, const entry::BlobPtr& blob) {
  keep_in_memory(blob);
  if (source.tier == disk_.get() || source.tier->serves_in_place()) return;
  keep_on_disk(blob);
  fleet_.upload(blob, source.remotes_before);
}

void TierChain::keep_in_memory(const entry::BlobPtr& blob) {
  if (!memory_) return;
  memory_->put(blob);
  if (!blob->head().variant_of) return;
  const std::lock_guard lock(memory_sets_);
  memory_has_sets_ = true;
  os::attempt([&] { list_in(*memory_, blob, {}); });
}

std::string TierChain::keep_on_disk(const entry::BlobPtr& blob) {
  try {
    if (disk_) store_in(*disk_, blob, patience_);
    return {};
  } catch (const std::runtime_error& error) {
    events_->report(disk_->name(), error);
    return error.what();
  }
}

entry::BlobPtr TierChain::put(const Key& key, const entry::Draft& draft,
                              std::unique_ptr<lease::Lease> lease, Reach reach) {
  fleet_.resume_uploads();
  std::string not_stored;
  if (disk_ && !disk_->has_room_for(draft.size())) {
    events_->warn_once("too large",
                       "the entry of {} has {} bytes, more than max_size, and is not kept",
                       key::label(key), draft.size());
    not_stored = fmt::format("its {} bytes are more than max_size", draft.size());
  }
  entry::BlobPtr blob =
      draft.to_memory([&] { return disk_ ? disk_->layout().new_unnamed() : os::Fd(); });
  keep_in_memory(blob);
  not_stored += keep_on_disk(blob);
  if (!not_stored.empty()) {
    events_->emit({.kind = events::Event::Kind::unstored, .key = &key, .text = not_stored});
  }
  if (reach == Reach::everywhere) fleet_.upload(blob, fleet_.remotes().size(), std::move(lease));
  return blob;
}

void TierChain::remove_from(entry::Tier& tier, const Digest& key) {
  try {
    tier.remove(key);
  } catch (const os::Error& error) {
    events_->report(tier.name(), error);
  }
}

void TierChain::remove_plain(const Key& key) {
  if (memory_) remove_from(*memory_, key.digest());
  if (disk_) remove_from(*disk_, key.digest());
}

std::optional<Rejections::Served> TierChain::nearest_entry(const Key& key) {
  for (const auto& tier : tiers_) {
    std::vector<Digest> keys = entry::variants_in(*tier, key.digest());
    keys.insert(keys.begin(), key.digest());
    for (const Digest& each : keys) {
      entry::BlobPtr blob;
      os::attempt([&] { blob = tier->get(each); });
      if (blob && !rejections_.covers(blob->head())) return {{each, blob->header().identity()}};
    }
  }
  return std::nullopt;
}

void TierChain::reject(const Key& key, std::string_view why, const entry::Blob* which) {
  if (which != nullptr) rejections_.note_served(which->head());
  std::optional<Rejections::Served> refused = rejections_.last_served(key.digest());
  if (!refused) refused = nearest_entry(key);
  for (const auto& tier : tiers_) {
    if (!refused || (tier != memory_ && (tier != disk_ || disk_is_shared_))) continue;
    entry::BlobPtr blob;
    os::attempt([&] { blob = tier->get(refused->stored_as); });
    if (blob && blob->header().identity() == refused->identity)
      remove_from(*tier, refused->stored_as);
  }
  rejections_.add(key.digest(), refused, std::string(why));
}

}  // namespace hotstart::detail
