#include "transfer/endpoints.hpp"

#include <fmt/core.h>

#include <utility>

#include "hotstart/error.hpp"
#include "transfer/sets.hpp"

namespace hotstart::transfer {
namespace {

settings::DirectoryChoice choose_place(const settings::Config& config, Endpoints::Use use) {
  const bool writing = use != Endpoints::Use::reading;
  settings::DirectoryChoice place = settings::choose_directory(config, writing && !config.readonly);
  if (!place.dir) throw Error("the cache has no directory. Name one with HOTSTART_DIR");
  if (const auto found = os::status(*place.dir); found && !found->is_directory()) {
    throw Error(fmt::format("{} is no directory. See hotstart config", place.dir->native()));
  }
  if (writing && config.readonly) {
    throw Error(fmt::format("cannot change {} while readonly is set. See hotstart config",
                            place.dir->native()));
  }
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
  return copy_to(disk(), blob, context_.store.timeout / 4);
}

bool Endpoints::send(entry::Tier& tier, const entry::BlobPtr& blob) const {
  return copy_to(tier, blob, context_.store.timeout / 2);
}

}  // namespace hotstart::transfer
