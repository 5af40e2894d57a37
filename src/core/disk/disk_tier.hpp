#pragma once

// Invariants:
//  - An entry's file is written once, under a temporary name, and never changed in place.
//  - Nothing that was just written is looked up again: NFS may deny for seconds that it exists.
//  - A reader takes no lock and removes nothing, not even damage, since by then the name may hold
//    another's good entry. The next publish replaces it.
// Drawback: the budgets are soft.

#include <atomic>
#include <memory>
#include <utility>

#include "core/disk/eviction.hpp"
#include "core/disk/layout.hpp"
#include "core/disk/lease_files.hpp"
#include "core/disk/pins.hpp"
#include "core/entry/member_file.hpp"
#include "core/entry/tier.hpp"
#include "core/events/stream.hpp"

namespace hotstart::disk {

class DiskTier final : public entry::Tier,
                       public entry::FileStore,
                       public std::enable_shared_from_this<DiskTier> {
 public:
  /// With `own_files_only`, an entry of any user but this one and root counts as damage, and no
  /// path is given out that such a user could make lead elsewhere.
  /// A lease's holder is given up after `silence`. `events` hears of stores and evictions.
  DiskTier(Layout layout, const Budget& budget, bool own_files_only = false,
           os::Duration silence = {}, std::weak_ptr<const events::Stream> events = {});

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] const std::string& name() const noexcept override { return layout_.dir(); }
  [[nodiscard]] entry::TierKind kind() const noexcept override { return entry::TierKind::disk; }
  [[nodiscard]] bool writable() const noexcept override { return layout_.writable(); }

  entry::BlobPtr get(const Digest& key) override;
  void put(const entry::BlobPtr& blob) override;
  void remove(const Digest& key) override;

  /// Null if it is read-only.
  [[nodiscard]] const lease::LeaseStore* leases() const noexcept {
    return writable() ? &leases_ : nullptr;
  }
  std::unique_ptr<lease::Lease> request_lease(const Digest& key) override {
    return writable() ? leases_.request_lease(key) : nullptr;
  }

  /// Whether an entry of that size could stay.
  [[nodiscard]] bool has_room_for(std::uint64_t size) const noexcept {
    return size <= budget_.bytes;
  }
  /// Records a use that a faster tier served.
  void touch(const entry::Blob& blob) const noexcept;

  /// Whether members can be pinned and run from here.
  [[nodiscard]] bool can_store_files() const noexcept;
  std::unique_ptr<Pin> pin(const entry::Header& header) override;

 private:
  class PinnedFiles;

  /// Renames `file` to `path`, which is or is in `item`, keeps the ledger, and evicts.
  void commit(os::TemporaryFile& file, const ItemName& item, const std::string& path,
              std::uint64_t size);
  void emit(const events::Event& event) const;
  void make_room(Ledger& ledger, const ItemName& coming, const Usage& change);
  [[nodiscard]] bool trusts(const os::Status& file) const;
  void sweep_if_due(const os::Fd& new_file) noexcept;
  [[nodiscard]] os::Duration touch_interval() const noexcept;

  Layout layout_;
  Budget budget_;
  bool own_files_only_;
  Pins pins_;
  LeaseFiles leases_;
  std::weak_ptr<const events::Stream> events_;
  std::atomic<os::Duration> next_sweep_{os::Duration::min()};
  detail::Mutex evictor_mutex_;
  std::unique_ptr<Evictor> idle_evictor_;
};

}  // namespace hotstart::disk
