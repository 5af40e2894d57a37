#pragma once

#include "core/disk/layout.hpp"
#include "core/disk/lease_files.hpp"
#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

/// A directory that hosts share. Parcels and lease files are below `parcels/`, laid out as a disk
/// tier is. If the directory is also some machine's disk tier, its entries are read too, as
/// unsigned parcels.
///
/// There is no timeout: a hard NFS mount whose server is down blocks here as it does everywhere.
class DirectoryStore final : public Store {
 public:
  DirectoryStore(const settings::Url& url, const StoreOptions& options);

  bool get(const Digest& key, const Sink& sink) override;
  bool contains(const Digest& key) override;
  void put(const Digest& key, std::string_view parcel) override;
  void remove(const Digest& key) override;
  std::optional<std::vector<Digest>> list() override;
  const lease::LeaseStore* leases() override { return &leases_; }

 private:
  void sweep(unsigned shard, os::Duration now) const;

  disk::Layout parcels_;
  disk::Layout entries_;
  disk::LeaseFiles leases_;
  os::Duration ttl_;
};

}  // namespace hotstart::remote
