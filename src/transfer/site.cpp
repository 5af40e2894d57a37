#include "transfer/site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "disk/lease_files.hpp"
#include "encoding/wire.hpp"
#include "hotstart/error.hpp"
#include "pack/pack.hpp"

namespace hotstart::transfer {
namespace {

settings::DirectoryChoice choose_place(const settings::Config& config, Site::Use use) {
  const bool writing = use == Site::Use::writing;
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

/// `disable` is about lookups, and these commands make none.
settings::Config enabled(settings::Config config) {
  config.disable = false;
  return config;
}

bool merge_under(std::unique_ptr<lease::Lease> lease, os::Duration patience, entry::Tier& tier,
                 const Label& label) {
  // Without the lease, another host's keys may be lost until its next run.
  if (lease) await_lease(*lease, patience);
  Label theirs = label.copy_in(tier);
  if (!theirs.absorb(label)) return false;
  tier.put(theirs.image());
  return true;
}

}  // namespace

Site::Site(settings::Config config, Use use)
    : config_(enabled(std::move(config))),
      chain_(config_, choose_place(config_, use)),
      context_(chain_.context(config_)),
      local_(std::make_shared<disk::DiskTier>(disk::Layout(disk().name(), 0), disk::Budget{},
                                              !config_.dir && !config_.shared)) {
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

entry::ImagePtr Site::intact_entry(const Digest& key) const {
  try {
    return local_->get(key);
  } catch (const wire::Malformed&) {
    return nullptr;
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

bool Site::merge_here(const Label& label) const {
  return label.copy_in(disk()).absorb(label) &&
         merge_under(bid(label.digest()), context_.store.timeout / 4, disk(), label);
}

bool Site::merge_into(remote::Remote& remote, const Label& label) const {
  std::unique_ptr<lease::Lease> lease;
  os::attempt([&] { lease = remote.bid(label.digest()); });
  return merge_under(std::move(lease), context_.store.timeout / 2, remote, label);
}

bool await_lease(lease::Lease& lease, os::Duration limit) noexcept {
  const os::Duration start = os::monotonic_now();
  try {
    while (lease.poll() != lease::Lease::Poll::acquired) {
      const os::Duration waited = os::monotonic_now() - start;
      if (waited >= limit) return false;
      lease.await_news(std::min(lease.poll_interval(waited), limit - waited));
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace hotstart::transfer
