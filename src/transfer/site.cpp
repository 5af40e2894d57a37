#include "transfer/site.hpp"

#include <fmt/core.h>

#include <utility>

#include "cache/amend.hpp"
#include "disk/lease_files.hpp"
#include "hotstart/error.hpp"
#include "pack/pack.hpp"
#include "transfer/lists.hpp"

namespace hotstart::transfer {
namespace {

settings::DirectoryChoice choose_place(const settings::Config& config, Site::Use use) {
  const bool writing = use != Site::Use::reading;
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
settings::Config enabled(settings::Config config, Site::Use use) {
  config.disable = false;
  if (use != Site::Use::prefetching) config.require_hit = true;
  return config;
}

bool merge_list(entry::Tier& tier, const entry::ImagePtr& list, detail::AmendTimes times) {
  return detail::amend(tier, list->header().key, times,
                       [&](const entry::ImagePtr& theirs) { return merged(theirs, list); });
}

}  // namespace

Site::Site(settings::Config config, Use use)
    : config_(enabled(std::move(config), use)),
      chain_(config_, choose_place(config_, use)),
      context_(chain_.context(config_)),
      local_(std::make_shared<disk::DiskTier>(disk::Layout(disk().name(), 0), disk::Budget{},
                                              !config_.shared)) {
  auto next_remote = chain_.fleet().remotes().begin();
  for (const settings::Url& url : config_.remotes) {
    if (url.kind == settings::Url::Kind::pack) {
      outside_.push_back({url, std::make_shared<pack::Pack>(url.path, context_)});
    } else {
      outside_.push_back({url, *next_remote, next_remote->get()});
      ++next_remote;
    }
  }
}

void Site::store(const entry::ImagePtr& image) const {
  if (!disk().has_room_for(image->bytes().size())) {
    throw Error(fmt::format("it has {} bytes, more than max_size", image->bytes().size()));
  }
  const std::lock_guard lane(write_lanes_[image->header().key[0] % write_lanes_.size()]);
  disk().put(image);
}

std::unique_ptr<lease::Lease> Site::bid(const Digest& key) const {
  return disk::LeaseFiles(disk().layout(), context_.store.lease).bid(key);
}

// Most runs bring no news, and that is found without a lease.
bool Site::merge_here(const entry::ImagePtr& list) const {
  return merged(detail::get_intact(disk(), list->header().key), list) &&
         merge_list(disk(), list, {context_.store.lease, context_.store.timeout / 4});
}

bool Site::merge_into(remote::Remote& remote, const entry::ImagePtr& list) const {
  return merge_list(remote, list, {context_.store.lease, context_.store.timeout / 2});
}

}  // namespace hotstart::transfer
