#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/entry/spool.hpp"
#include "core/entry/tier.hpp"
#include "core/parcel/parcel.hpp"
#include "core/settings/url.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/tier.hpp"
#include "remote/breaker.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

/// What the remotes and packs of one cache share.
struct Context {
  parcel::Trust trust;
  StoreOptions store;
  std::uint64_t largest_entry = 0;
  entry::Spool::Place place;
  /// Whether a compile can stand in for a fetch, which is then given up if it is far slower.
  bool can_compile = false;

  [[nodiscard]] parcel::Context for_packs() const { return {trust, largest_entry, place}; }
};

/// A Store as a tier. It wraps and unwraps parcels, retries what is transient, and fails at once
/// while the store is known to fail. A store that was down is tried again on another thread, so
/// only the first caller ever waits for a timeout.
///
/// Its functions wait for the network, and throw Fault. It must be owned by a shared_ptr.
class Remote final : public entry::Tier, public std::enable_shared_from_this<Remote> {
 public:
  using Opener = std::function<std::unique_ptr<Store>()>;

  /// The store is opened when it is first needed.
  Remote(std::string name, bool readonly, Opener open, Context context);
  Remote(const settings::Url& url, const Context& context);
  Remote(const std::shared_ptr<hotstart::Tier>& tier, const Context& context);
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  ~Remote() override;

  [[nodiscard]] const std::string& name() const noexcept override { return name_; }
  /// Not if its parcels would be unsigned while signatures are required: they would be of no use,
  /// and replace those that are.
  [[nodiscard]] bool writable() const noexcept override { return writable_; }
  [[nodiscard]] entry::TierKind kind() const noexcept override { return entry::TierKind::remote; }
  /// A program's own tier and a repository of packs get entries alone.
  [[nodiscard]] bool takes_bookkeeping() const noexcept { return takes_bookkeeping_; }

  /// Also throws Untrusted, and os::Error if this machine has no room.
  entry::BlobPtr get(const Digest& key) override;
  /// What it sends is concealed.
  void put(const entry::BlobPtr& blob) override;
  /// A server may well refuse to replace what it has, so a refusal says nothing of other uploads.
  void put_set(const entry::BlobPtr& blob) override;
  void remove(const Digest& key) override;
  bool contains(const Digest& key) override;
  /// Nothing if this kind of server cannot list.
  std::optional<std::vector<Digest>> list();
  /// For what only one kind of store can do. It is retried like the rest.
  void with_store(const std::function<void(Store&)>& call);

  /// Null if it is not writable or cannot hold leases. The lease's `poll` throws Fault.
  std::unique_ptr<lease::Lease> request_lease(const Digest& key) override;
  /// Empty if it cannot hold leases, and nothing if it cannot list them.
  std::optional<std::vector<lease::Holding>> holdings();

 private:
  class GuardedLease;

  Store& store();
  [[nodiscard]] bool is_slow(const Digest& key) const;
  void require_readable();
  void require_writable(bool may_try);
  /// Retries `call`. A refusal trips `refusals`, if that is given.
  template <class F>
  auto guarded(Breaker* refusals, F call);
  template <class F>
  auto reading(F call);
  template <class F>
  void writing(Breaker* refusals, F call);

  std::string name_;
  bool writable_;
  Opener open_;
  Context context_;
  std::atomic<Store*> store_{nullptr};
  std::atomic<bool> has_answered_{false};
  Breaker reads_;
  Breaker writes_;
  Breaker leasing_;
  bool takes_bookkeeping_ = false;
  mutable detail::Mutex mutex_;
  /// Whose fetch was given up. The store has them, so they are not sent either.
  std::set<Digest> slow_keys_;
};

}  // namespace hotstart::remote
