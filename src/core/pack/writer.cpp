#include "core/pack/writer.hpp"

#include <filesystem>
#include <span>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/parcel/parcel.hpp"

namespace hotstart::pack {
namespace {

void remove_abandoned(const std::filesystem::path& prefix) {
  const std::string start = prefix.filename();
  const std::filesystem::path directory = std::filesystem::absolute(prefix).parent_path();
  for (const std::string& name : os::list_directory(directory)) {
    const bool is_ours = name.size() == start.size() + 16 && name.starts_with(start) &&
                         wire::is_hex(name.substr(start.size()));
    if (!is_ours) continue;
    if (const auto held = os::LockFile::take_abandoned(directory / name))
      os::unlink(directory / name);
  }
}

}  // namespace

Writer::Writer(std::string path, mode_t mode)
    : path_(std::move(path)), file_(path_ + ".tmp", mode) {
  os::attempt([&] { remove_abandoned(path_ + ".tmp"); });
}

void Writer::add(std::string_view parcel) {
  const auto header = wire::Reader(parcel).plain<parcel::ParcelHeader>();
  const bool compressed = header.codec != parcel::Codec::none;
  const std::uint64_t alignment = compressed ? kAlignment : entry::alignment_for(header.entry_size);
  const std::uint64_t offset = entry::round_up(end_ + sizeof header, alignment) - sizeof header;
  file_.fd().write_at(offset, parcel);
  extents_.push_back({header.key, offset, parcel.size()});
  end_ = offset + parcel.size();
  if (compressed) flags_ |= Header::kCompressed;
}

void Writer::pad(std::string_view bytes) {
  file_.fd().write_at(end_, bytes);
  end_ += bytes.size();
}

std::uint64_t Writer::seal() {
  // Half full, so that a hit reads 1.5 slots on average and a miss 2.5.
  Header header{.flags = flags_,
                .entries = extents_.size(),
                .index_offset = entry::round_up(end_, kAlignment),
                .slots = (2 * extents_.size()) + 1};
  header.file_size = header.index_offset + (header.slots * sizeof(Slot));
  header.checksum = header.expected_checksum();

  std::vector<Slot> index(header.slots);
  for (const Extent& extent : extents_) {
    std::uint64_t number = header.home(extent.key);
    while (!index[number].empty()) number = header.after(number);
    index[number].extent = extent;
  }
  for (std::uint64_t number = 0; number < header.slots; ++number) {
    index[number].checksum = index[number].expected_checksum(number);
  }
  file_.fd().write_at(header.index_offset, wire::as_text(std::as_bytes(std::span(index))));
  file_.fd().write_at(0, wire::bytes_of(header));
  file_.fd().sync();
  file_.publish(path_);
  return header.file_size;
}

}  // namespace hotstart::pack
