#include "core/pack/pack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/mount.hpp"
#include "core/parcel/parcel.hpp"

namespace hotstart::pack {
namespace {

constexpr std::size_t kCopyChunk = 256 << 10;

}  // namespace

Pack::Pack(std::string path, parcel::Context context)
    : path_(std::move(path)), context_(std::move(context)) {
  try {
    open();
  } catch (const wire::Malformed& damage) {
    failure_ = fmt::format("it is no usable pack, since {}", damage.what());
  } catch (const os::Error& error) {
    failure_ = error.what();
  }
}

void Pack::open() {
  file_ = os::open_for_reading(path_);
  if (!file_) throw os::Error(ENOENT, "open the pack");
  const os::Status found = file_.status();
  if (!found.is_file()) throw wire::Malformed("it is not a regular file");
  std::array<char, sizeof(Header)> bytes;
  header_ = Header::parse({bytes.data(), file_.read_at(0, bytes.data(), bytes.size())}, found.size);

  in_place_ = (header_.flags & Header::kCompressed) == 0 && !context_.trust.required() &&
              !os::mount_of(path_).network;
}

// `cp` over a pack cuts it in place. This only gives the miss its reason, so the file's size is
// checked no more than once for each tick of the coarse clock.
void Pack::require_whole() {
  if (failure_) throw Fault(Fault::Kind::refused, *failure_);
  const os::Duration now = os::coarse_wall_now();
  if (last_seen_whole_.load(std::memory_order_relaxed) == now) return;
  if (file_.status().size != header_.file_size) {
    throw Fault(Fault::Kind::refused,
                "it was cut or overwritten while in use. Replace a pack by renaming");
  }
  last_seen_whole_.store(now, std::memory_order_relaxed);
}

std::optional<Extent> Pack::read_slot(std::uint64_t number) const {
  const std::uint64_t offset = header_.index_offset + (number * sizeof(Slot));
  Slot slot;
  file_.read_at(offset, &slot, sizeof slot);
  const Extent& extent = slot.extent;
  const bool sound = slot.checksum == slot.expected_checksum(number) &&
                     extent.offset % kAlignment == 0 && extent.offset <= header_.index_offset &&
                     extent.size <= header_.index_offset - extent.offset;
  return sound ? std::optional(extent) : std::nullopt;
}

entry::BlobPtr Pack::get(const Digest& key) {
  require_whole();
  std::uint64_t number = header_.home(key);
  for (std::uint64_t probes = 0; probes <= header_.entries; ++probes) {
    const std::optional<Extent> extent = read_slot(number);
    if (!extent) break;
    if (extent->size == 0) return nullptr;
    if (extent->key == key) return read_entry(*extent);
    number = header_.after(number);
  }
  throw wire::Malformed("its place in the pack's index is damaged");
}

entry::BlobPtr Pack::read_entry(const Extent& extent) const {
  if (!in_place_) return copy_entry(extent);
  // A small parcel comes with one read.
  constexpr std::size_t kHeaderSize = sizeof(parcel::ParcelHeader);
  const bool is_small = extent.size < os::Buffer::kPageAligned;
  os::Buffer start = os::Buffer::allocate(is_small ? extent.size : kHeaderSize);
  if (file_.read_at(extent.offset, start.data(), start.view().size()) != start.view().size()) {
    throw wire::Malformed("it ends early");
  }
  const auto header = parcel::ParcelHeader::parse(start.view(), extent.key, context_.trust);
  if (header.codec != parcel::Codec::none) return copy_entry(extent);
  if (header.payload_size != extent.size - kHeaderSize) {
    throw wire::Malformed("its size is not the one in the pack's index");
  }
  if (!is_small) {
    return entry::read_blob(file_, extent.offset + kHeaderSize, header.payload_size, extent.key,
                            context_.place);
  }
  start.remove_prefix(kHeaderSize);
  return entry::Blob::verify(std::move(start), extent.key);
}

entry::BlobPtr Pack::copy_entry(const Extent& extent) const {
  parcel::Unwrapper unwrapper(extent.key, context_.trust, context_.largest_entry, context_.place);
  os::Buffer chunk = os::Buffer::allocate(std::min<std::uint64_t>(extent.size, kCopyChunk));
  for (std::uint64_t done = 0; done < extent.size;) {
    const std::size_t wanted = std::min<std::uint64_t>(extent.size - done, kCopyChunk);
    const std::size_t count = file_.read_at(extent.offset + done, chunk.data(), wanted);
    if (count == 0) break;
    unwrapper.feed(chunk.view().substr(0, count));
    done += count;
  }
  return std::move(unwrapper).finish();
}

Pack::Listing Pack::list() {
  require_whole();
  Listing listing;
  std::vector<Extent> extents;
  for (std::uint64_t number = 0; number < header_.slots; ++number) {
    const std::optional<Extent> extent = read_slot(number);
    if (!extent) ++listing.damaged_slots;
    if (extent && extent->size != 0) extents.push_back(*extent);
  }
  std::ranges::sort(extents, {}, &Extent::offset);
  for (const Extent& extent : extents) listing.keys.push_back(extent.key);
  return listing;
}

}  // namespace hotstart::pack
