#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cache/tier_chain.hpp"
#include "hotstart/cache.hpp"
#include "lease/lease.hpp"

namespace hotstart::detail {

/// What a Cache and its outstanding claims share.
class CacheCore : public std::enable_shared_from_this<CacheCore> {
 public:
  /// Whether an entry serves its caller. One that does not is returned, but counts as no hit.
  using Serves = std::function<bool(const Entry&)>;

  explicit CacheCore(const Settings& settings);

  std::optional<Entry> get(const Key& key, const Options& options);
  /// `get(whole())`. A hit needs only `outline`, which has that key's name and digest.
  std::optional<Entry> get_by_outline(const Key& outline, const std::function<Key()>& whole);
  /// `get` that asks no remote and counts no miss, for a caller that goes on to `claim`.
  std::optional<Entry> peek(const Key& key, const Options& options, Reach reach = Reach::near);
  Entry put(const Key& key, const Files& files, const Options& options,
            Reach reach = Reach::everywhere);
  Claim claim(const Key& key, const Options& options, const Serves& serves = {});
  void reject(const Key& key, std::string_view why);
  std::string why(const Key& key, const Options& options);
  Stats stats() { return tiers_.stats(); }

  /// Each tier's own entry of a key whose entry is replaced as time goes on, such as a list, for
  /// the caller to merge. It counts as neither hit nor miss.
  std::vector<Entry> refresh(const Key& key, const Options& options = {});

  [[nodiscard]] const settings::Config& config() const noexcept { return config_; }
  [[nodiscard]] TierChain& tiers() noexcept { return tiers_; }
  [[nodiscard]] Logger& logger() const noexcept { return tiers_.witness().logger; }

 private:
  friend class Compilation;

  struct Stored {
    entry::ImagePtr image;
    /// False if its inputs changed under it, so that only its own caller may have it.
    bool shareable;
  };

  /// Calls `use` with the key as it is stored. Without a salt, nothing is copied.
  template <class F>
  auto with_salt(const Key& key, F use);
  /// The same, with `on_wait` running while a remote is waited for.
  template <class F>
  auto interruptibly(const Key& key, const Options& options, F use);

  Stored store(const Key& key, const Files& files, entry::Roots roots,
               std::optional<os::Duration> started, os::Duration compile_time,
               std::unique_ptr<lease::Lease> lease, Reach reach = Reach::everywhere);
  [[nodiscard]] disk::Counters& counters() const noexcept { return tiers_.witness().counters; }
  Entry make_entry(entry::ImagePtr image) const;
  Entry count_hit(const Key& key, Lookup& lookup, os::Duration waited = {},
                  const Serves& serves = {});
  /// It may make the cause more exact. A probe is a lookup that no compile has to follow.
  void count_miss(const Key& key, Lookup& lookup, bool is_probe = false);
  [[noreturn]] void refuse_to_compile(const Key& key, Lookup& lookup);
  void count_compile(const Key& key, os::Duration time, os::Duration elapsed);

  settings::Config config_;
  settings::DirectoryChoice place_;
  TierChain tiers_;
  /// Null if there is nothing to share with other processes, or nothing may be written.
  std::unique_ptr<lease::LeaseStore> leases_;
  std::shared_ptr<entry::FileStore> files_;
  /// Caches with the same one share their flights.
  std::string flight_scope_;
};

}  // namespace hotstart::detail
