#include "adapters/directory/repository.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "adapters/directory/listing.hpp"
#include "api/wired_cache.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/parallel.hpp"
#include "core/entry/draft.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::directory {
namespace {

constexpr const char* kContentMember = "content";

/// Enough to hide a server's latency.
constexpr unsigned kRemoteThreads = 16;
/// More would queue for the file system's journal.
constexpr unsigned kLocalThreads = 4;

Settings without_memory(Settings settings) {
  settings.memory_size = 0;  // Each entry is read once.
  return settings;
}

Key content_key(std::string_view digest) {
  return Key("directory.file", {{"sha256", wire::hex(digest)}});
}

/// For the run's label. A lookup through the chain of tiers does this by itself.
void note_use(const detail::CacheCore& core, events::Event::Kind kind, const Key& key) {
  core.events().emit({.kind = kind, .key = &key});
}

entry::BlobPtr look_up(const detail::CacheCore& core, const Key& key) {
  const Options none;
  detail::Query query{key, none};
  return core.tiers().get(query, detail::Reach::everywhere).blob;
}

/// The records of `wanted` that would change `listing`.
Listing news_for(const Listing& listing, const Listing& wanted) {
  Listing news;
  for (const auto& item : wanted) {
    const auto present = listing.find(item.first);
    if (present == listing.end() || present->second < item.second) news.insert(news.end(), item);
  }
  return news;
}

}  // namespace

Repository::Repository(Settings settings)
    : cache_(without_memory(std::move(settings))), core_(detail::Access::core(cache_)) {}

const settings::Config& Repository::config() const noexcept { return core_.config(); }

std::size_t Repository::threads() const noexcept {
  if (!core_.tiers().fleet().remotes().empty()) return kRemoteThreads;
  return std::clamp(std::thread::hardware_concurrency(), 1U, kLocalThreads);
}

template <class F>
void Repository::on_each_writable_tier(F action) {
  const auto visit = [&](entry::Tier& tier) {
    try {
      action(tier);
    } catch (const std::exception& error) {
      core_.events().report(tier.name(), error);
    }
  };
  if (const auto& disk = core_.tiers().disk(); disk && disk->layout().writable()) visit(*disk);
  for (const auto& remote : core_.tiers().fleet().remotes()) {
    if (remote->writable()) visit(*remote);
  }
}

// What a race loses comes back with the `spread` of this host's next job.
void Repository::add_to(entry::Tier& tier, const Key& scope, const Listing& changes) const {
  set_of(as_stored(scope), changes).add_to(tier, os::saturate(config().lease));
}

Key Repository::as_stored(const Key& key) const {
  return config().salt.empty() ? key : key::salted(key, config().salt);
}

Listing Repository::read(const Key& scope) {
  Listing listing;
  for (const entry::BlobPtr& copy : core_.tiers().copies_of(as_stored(scope))) {
    try {
      merge_into(listing, decode(rows_of(copy)));
    } catch (const std::runtime_error& error) {
      warn("listing", fmt::format("a listing of a directory is not used: {}", error.what()));
    }
  }
  trim(listing, os::wall_now());
  if (!listing.empty()) note_use(core_, events::Event::Kind::read, as_stored(scope));
  return listing;
}

void Repository::add(const Key& scope, const Listing& changes) {
  on_each_writable_tier([&](entry::Tier& tier) { add_to(tier, scope, changes); });
  note_use(core_, events::Event::Kind::put, as_stored(scope));
}

void Repository::spread(const Key& scope, const Listing& listing) {
  if (listing.empty() || core_.tiers().fleet().remotes().empty()) return;
  on_each_writable_tier([&](entry::Tier& tier) {
    const Listing news =
        news_for(listing_in(rows_of(tier.get_intact(as_stored(scope).digest()))), listing);
    if (news.empty()) return;
    // The disk gets contents by the lookups of a restore.
    if (tier.kind() == entry::TierKind::remote) {
      std::set<std::string_view> distinct;
      for (const auto& [path, record] : news) {
        if (record.kind == ListedFile::Kind::file) distinct.insert(record.content);
      }
      std::vector digests(distinct.begin(), distinct.end());
      os::in_stretches(std::span(digests), kRemoteThreads, [&](std::string_view digest) {
        try {
          const Key key = as_stored(content_key(digest));
          if (tier.contains(key.digest())) return;
          if (const entry::BlobPtr found = look_up(core_, key)) tier.put(found);
        } catch (const std::exception& error) {
          core_.events().report(tier.name(), error);
        }
      });
    }
    add_to(tier, scope, news);
  });
}

std::optional<Content> Repository::load(std::string_view digest) {
  const Key key = as_stored(content_key(digest));
  entry::BlobPtr blob = look_up(core_, key);
  const entry::Member* const member = blob ? blob->find(kContentMember) : nullptr;
  if (member == nullptr) return std::nullopt;
  const std::string_view bytes = blob->content(*member);
  return Content{std::move(blob), bytes};
}

void Repository::save(std::string_view digest, std::string_view bytes) {
  const Key key = as_stored(content_key(digest));
  const entry::BlobPtr blob = entry::blob_of(key, kContentMember, bytes);
  on_each_writable_tier([&](entry::Tier& tier) { tier.put(blob); });
  note_use(core_, events::Event::Kind::put, key);
}

void Repository::warn(std::string_view topic, std::string_view message) {
  core_.events().warn_once(topic, "{}", message);
}

}  // namespace hotstart::directory
