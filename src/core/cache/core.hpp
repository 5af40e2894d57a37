#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/cache/audit.hpp"
#include "core/cache/tier_chain.hpp"
#include "core/lease/lease.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::detail {

/// What a Cache and its outstanding claims share. It must be owned by a shared_ptr.
class CacheCore : public std::enable_shared_from_this<CacheCore> {
 public:
  CacheCore(settings::Config config, std::unique_ptr<TierChain> tiers);
  virtual ~CacheCore() = default;

  std::optional<Entry> get(const Key& key, const Options& options);
  /// `get(whole())`. A hit needs only `outline`, which has that key's name and digest.
  std::optional<Entry> get_by_outline(const Key& outline, const std::function<Key()>& whole);
  /// `get` that asks no remote and is no miss, for a caller that goes on to `claim`.
  std::optional<Entry> peek(const Key& key, const Options& options, Reach reach = Reach::near);
  Entry put(const Key& key, const Files& files, const Options& options,
            Reach reach = Reach::everywhere);
  Claim claim(const Key& key, const Options& options);
  void reject(const Key& key, std::string_view why, std::string_view adapter = {});
  std::string why(const Key& key, const Options& options);
  /// Whether a hit of that call is to be audited. Each call of this draws anew.
  [[nodiscard]] bool chooses_audit(const Options& options) const;
  /// Under `require_hit`, but not during an audit, which may need other compiles.
  [[nodiscard]] bool refuses_to_compile() const noexcept {
    return config_.require_hit && !config_.disable && audits_ == 0;
  }

  [[nodiscard]] const settings::Config& config() const noexcept { return config_; }
  [[nodiscard]] TierChain& tiers() const noexcept { return *tiers_; }
  [[nodiscard]] const events::Stream& events() const noexcept { return tiers_->events(); }

 protected:
  // These put the outcome of a lookup into words.
  /// A clause that follows "since", and then indented lines.
  virtual std::string grounds_of(const Key& key, const events::Cause& cause) = 0;
  /// `place` is the name of the tier, on a hit.
  virtual std::string explain(const Key& key, const Lookup& lookup, std::string_view place) = 0;

 private:
  friend class Compilation;

  struct Stored {
    entry::BlobPtr blob;
    /// False if its inputs changed under it, so that only its own caller may have it.
    bool shareable;
  };

  /// Calls `use` with the query for the key as it is stored. Without a salt, nothing is copied.
  template <class F>
  auto with_salt(const Key& key, const Options& options, F use);
  /// The same, with `on_wait` running while a remote is waited for.
  template <class F>
  auto interruptibly(const Key& key, const Options& options, F use);

  /// With `audit`, it stores only a result that differs.
  Stored store(const Key& key, const Files& files, const Options& options,
               const entry::Start* start, os::Duration compile_time,
               std::unique_ptr<lease::Lease> lease, Reach reach = Reach::everywhere,
               const Audit* audit = nullptr);
  Entry hit(const Query& query, Lookup& lookup, os::Duration waited = {}) const;
  /// It may make the cause more exact.
  void miss(const Query& query, Lookup& lookup,
            events::Event::Kind kind = events::Event::Kind::miss) const;
  [[noreturn]] void refuse_to_compile(const Query& query, Lookup& lookup);
  /// Null if there is nothing to share with other processes, or nothing may be written.
  [[nodiscard]] const lease::LeaseStore* leases() const noexcept {
    return tiers_->disk() ? tiers_->disk()->leases() : nullptr;
  }

  settings::Config config_;
  std::unique_ptr<TierChain> tiers_;
  /// Caches with the same one share their flights.
  std::string flight_scope_;
  /// How many are under way.
  std::atomic<int> audits_{0};
};

}  // namespace hotstart::detail
