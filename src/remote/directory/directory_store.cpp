#include "remote/directory/directory_store.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/encoding/wire.hpp"
#include "core/disk/leftovers.hpp"
#include "core/disk/maintenance.hpp"
#include "core/parcel/parcel.hpp"

namespace hotstart::remote {
namespace {

constexpr std::size_t kReadChunk = 256 << 10;
/// One upload in this many also tidies up, which on NFS costs a round trip for each name.
constexpr std::uint64_t kUploadsPerSweep = 16;
constexpr std::size_t kLeftoversPerSweep = 256;

void stream_file(const os::Fd& file, std::uint64_t size, const Store::Sink& sink) {
  os::Buffer chunk = os::Buffer::allocate(std::min<std::uint64_t>(size, kReadChunk));
  try {
    for (std::uint64_t done = 0; done < size;) {
      const std::size_t count = file.read_at(done, chunk.data(), chunk.view().size());
      if (count == 0) return;
      sink(chunk.view().substr(0, count));
      done += count;
    }
  } catch (const os::Error& error) {
    if (error.is(ESTALE)) throw Fault(Fault::Kind::transient, error.what());  // It was replaced.
    throw;
  }
}

}  // namespace

DirectoryStore::DirectoryStore(const settings::Url& url, const StoreOptions& options)
    : parcels_(std::filesystem::path(url.path) / "parcels", options.file_mode),
      entries_(url.path, 0),
      leases_(parcels_, options.lease, disk::LeaseFiles::Locks::never),
      ttl_(os::saturate(url.ttl)) {}

bool DirectoryStore::get(const Digest& key, const Sink& sink) {
  if (const os::Fd file = parcels_.open_entry(key)) {
    const os::Status found = file.status();
    if (!found.is_file()) return true;  // An empty parcel, which is damage.
    stream_file(file, found.size, sink);
    const os::Duration stale_after = ttl_.count() > 0 ? ttl_ / 16 : std::chrono::hours(1);
    if (parcels_.writable() && os::wall_now() - found.modified > stale_after) {
      os::attempt([&] { os::touch(parcels_.path({key})); });
    }
    return true;
  }
  const os::Fd file = entries_.open_entry(key);
  if (!file) return false;
  const os::Status found = file.status();
  if (!found.is_file()) return true;
  const parcel::ParcelHeader header{
      .key = key, .entry_size = found.size, .payload_size = found.size};
  sink(wire::bytes_of(header));
  stream_file(file, found.size, sink);
  return true;
}

bool DirectoryStore::contains(const Digest& key) {
  return os::status(parcels_.path({key})) || os::status(entries_.path({key}));
}

void DirectoryStore::put(const Digest& key, std::string_view parcel) {
  os::TemporaryFile file = parcels_.new_temporary(parcels_.file_mode());
  file.fd().write_at(0, parcel);
  file.finish_writing();
  const os::Duration server_time = file.fd().status().modified;
  const disk::ItemName item{key};
  const std::string path = parcels_.path(item);
  parcels_.creating(path, [&] { file.publish(path); });
  if (key[1] % kUploadsPerSweep == 0) os::attempt([&] { sweep(item.shard(), server_time); });
}

void DirectoryStore::sweep(unsigned shard, os::Duration now) const {
  disk::remove_leftovers(parcels_, now, /*dry_run=*/false, kLeftoversPerSweep,
                         /*owners_lock=*/false);
  if (ttl_.count() == 0) return;
  for (const std::string& name : os::list_directory(parcels_.shard(shard))) {
    const auto item = disk::ItemName::parse(name);
    const auto found = item ? os::link_status(parcels_.path(*item)) : std::nullopt;
    if (found && now - found->modified > ttl_) os::unlink(parcels_.path(*item));
  }
}

void DirectoryStore::remove(const Digest& key) { os::unlink(parcels_.path({key})); }

std::optional<std::vector<Digest>> DirectoryStore::list() {
  std::vector<Digest> keys;
  std::ranges::set_union(disk::list_keys(parcels_), disk::list_keys(entries_),
                         std::back_inserter(keys));
  return keys;
}

}  // namespace hotstart::remote
