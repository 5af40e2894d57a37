#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "adapters/directory/listing.hpp"
#include "core/entry/tier.hpp"
#include "core/settings/config.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::directory {

struct Content {
  entry::BlobPtr owner;
  std::string_view bytes;
};

/// Listings and files' contents as entries of a cache. All functions are thread-safe, and a tier's
/// fault is only a warning.
///
/// It differs from a Cache in two ways. Lookups count neither as hits nor as misses, as only the
/// tool knows which files it had a use for. And writes wait for the remotes: a listing must not
/// arrive before its files, and thousands of those would overflow the queue of uploads.
class Repository {
 public:
  /// Throws UsageError for a bad setting.
  explicit Repository(Settings settings = {});

  [[nodiscard]] const settings::Config& config() const noexcept;
  /// How many threads it pays to call it from.
  [[nodiscard]] std::size_t threads() const noexcept;

  /// What all tiers have now, merged.
  Listing read(const Key& scope);
  /// Merges `changes` into each tier's listing, keeping what others add meanwhile.
  void add(const Key& scope, const Listing& changes);
  /// Gives each tier what it lacks of `listing`: a remote may have been down, or be new.
  void spread(const Key& scope, const Listing& listing);

  std::optional<Content> load(std::string_view digest);
  void save(std::string_view digest, std::string_view bytes);

  /// Logs a warning the first time for each `topic`.
  void warn(std::string_view topic, std::string_view message);

 private:
  template <class F>
  void on_each_writable_tier(F action);
  void add_to(entry::Tier& tier, const Key& scope, const Listing& changes) const;
  [[nodiscard]] Key as_stored(const Key& key) const;

  Cache cache_;
  detail::CacheCore& core_;
};

}  // namespace hotstart::directory
