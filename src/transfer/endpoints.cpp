#include "transfer/endpoints.hpp"

#include <fmt/core.h>

#include <utility>

#include "adapters/directory/listing.hpp"
#include "core/entry/variants.hpp"
#include "core/key/encoding.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"
#include "transfer/label.hpp"

namespace hotstart::transfer {
namespace {

settings::DirectoryChoice choose_place(const settings::Config& config, Endpoints::Use use) {
  const bool writing = use != Endpoints::Use::reading;
  settings::DirectoryChoice place = settings::choose_directory(config, writing && !config.readonly);
  settings::require_directory(place.dir, writing && config.readonly);
  return place;
}

/// `disable` is about lookups, and these commands make none. No compile follows a command, so none
/// gives up a slow fetch.
settings::Config enabled(settings::Config config, Endpoints::Use use) {
  config.disable = false;
  if (use != Endpoints::Use::prefetching) config.require_hit = true;
  return config;
}

}  // namespace

entry::Merge merge_for(const entry::Head& head) noexcept {
  key::Record key;
  os::attempt([&] { key = key::parse_record(head.key_record); });
  if (key.name == Label::kKeyName && Label::has_rows(head)) return Label::merge;
  if (key.name == key::kVariantListName && !key.variant.empty()) return entry::Variants::merge;
  return directory::is_listing(key.name, head) ? directory::merge_listings : nullptr;
}

Endpoints::Endpoints(settings::Config config, Use use)
    : config_(enabled(std::move(config), use)),
      wiring_(config_, choose_place(config_, use)),
      context_(detail::remote_context(config_, wiring_.chain->disk())),
      local_(std::make_shared<disk::DiskTier>(disk::Layout(disk().name(), 0), disk::Budget{},
                                              !config_.shared)) {
  for (std::size_t i = 0; i < config_.remotes.size(); ++i) {
    const std::shared_ptr<entry::Tier>& tier = wiring_.outside[i];
    outside_.push_back({config_.remotes[i], tier, dynamic_cast<remote::Remote*>(tier.get())});
  }
}

bool Endpoints::store(const entry::BlobPtr& blob) const {
  if (!disk().has_room_for(blob->size())) {
    throw Error(fmt::format("it has {} bytes, more than max_size", blob->size()));
  }
  // Most runs bring no news, and that is found without a lease.
  if (const entry::Merge merge = merge_for(blob->head())) {
    const entry::Set set{blob, merge};
    return set.added_to(disk().get_intact(set.key())) &&
           set.add_to(disk(), context_.store.timeout / 4);
  }
  // The variants of one key share a lane, as they share a list.
  const std::lock_guard lane(write_lanes_[blob->head().base()[0] % write_lanes_.size()]);
  store_in(disk(), blob, context_.store.timeout / 4);
  return true;
}

bool Endpoints::send(entry::Tier& tier, const entry::BlobPtr& blob) const {
  const os::Duration patience = context_.store.timeout / 2;
  if (const entry::Merge merge = merge_for(blob->head())) {
    return entry::Set{blob, merge}.add_to(tier, patience);
  }
  store_in(tier, blob, patience);
  return true;
}

}  // namespace hotstart::transfer
