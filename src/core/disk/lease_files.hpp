#pragma once

// A lease is a file, `<key>.<generation>`, in which the holder keeps changing its record. The
// highest generation counts. To take over from a silent holder, a waiter takes the next generation,
// which has one winner; nobody ever removes or steals a file that a live process may be holding.
//
// On a local file system the holder is whoever has the file's lock, so a death is seen at once.
// Elsewhere it is whoever created the file, and a death on another host is seen as silence.
//
// Known races, each of which costs at most a repeated compile:
//  - A waiter takes generation n + 1 just as the holder of n leaves, and a newcomer then takes 0.
//  - A waiter that was suspended together with the holder wakes first, and finds it silent.
//  - The host that exports a directory uses locks, while its clients do not.

#include <memory>

#include "core/disk/layout.hpp"
#include "core/lease/lease.hpp"

namespace hotstart::disk {

class LeaseFiles final : public lease::LeaseStore {
 public:
  enum class Locks : std::uint8_t { if_local, never };

  /// A holder is given up after `silence` without a heartbeat.
  LeaseFiles(Layout layout, os::Duration silence, Locks locks = Locks::if_local)
      : layout_(std::make_shared<const Layout>(std::move(layout))),
        silence_(silence),
        use_locks_(locks == Locks::if_local && !layout_->mount().network) {}

  [[nodiscard]] std::unique_ptr<lease::Lease> request_lease(const Digest& key) const override;
  [[nodiscard]] std::optional<std::vector<lease::Holding>> holdings() const override;

 private:
  std::shared_ptr<const Layout> layout_;
  os::Duration silence_;
  bool use_locks_;
};

}  // namespace hotstart::disk
