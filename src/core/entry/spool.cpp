#include "core/entry/spool.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/mount.hpp"
#include "base/os/scratch.hpp"

namespace hotstart::entry {
namespace {

os::Buffer room_for(std::uint64_t size) {
  try {
    return os::Buffer::allocate(size);
  } catch (const std::bad_alloc&) {
    throw os::Error(ENOMEM, "hold an entry in memory");
  }
}

void read_exactly(const os::Fd& file, std::uint64_t offset, char* bytes, std::size_t size) {
  if (file.read_at(offset, bytes, size) != size) throw wire::Malformed("it ends early");
}

}  // namespace

std::vector<Spool::Place> Spool::places(const Place& first) {
  std::vector<Place> all;
  if (first) all.push_back(first);
  for (const std::filesystem::path& directory : os::ScratchDirectory::usual_places()) {
    if (!os::mount_of(directory).network) {
      all.emplace_back([directory] { return os::create_unnamed(directory); });
    }
  }
  return all;
}

Spool::Spool(std::uint64_t capacity, const Place& place) : capacity_(capacity) {
  if (capacity >= kTooLargeForMemory) {
    for (const Place& next : places(place)) {
      if (!file_) os::attempt([&] { file_ = next(); });
    }
  }
  if (!file_) move_to_memory();
}

void Spool::move_to_memory() {
  buffer_.emplace(room_for(capacity_));
  if (const os::Fd file = std::move(file_)) file.read_at(0, buffer_->data(), size_);
}

void Spool::write_at(std::uint64_t offset, std::string_view bytes) {
  if (file_ && !os::attempt([&] { file_.write_at(offset, bytes); })) move_to_memory();
  if (!file_) std::ranges::copy(bytes, buffer_->data() + offset);
  size_ = std::max<std::uint64_t>(size_, offset + bytes.size());
}

std::string_view Spool::view() {
  if (size_ == 0) return {};
  if (!buffer_) buffer_.emplace(os::Buffer::map(file_, size_));
  return buffer_->view().substr(0, size_);
}

BlobPtr Spool::into_blob(const Digest& key) && {
  view();
  return Blob::verify(std::move(*buffer_), key);
}

BlobPtr read_blob(const os::Fd& file, std::uint64_t offset, std::uint64_t size, const Digest& key,
                  const Spool::Place& place) {
  if (size >= os::Buffer::kLarge) {
    // A size that is damaged must not cost its worth of memory.
    std::array<char, sizeof(Header)> header;
    Header::parse({header.data(), file.read_at(offset, header.data(), header.size())}, size);
  }
  if (size < Spool::kTooLargeForMemory) {
    os::Buffer bytes = room_for(size);
    read_exactly(file, offset, bytes.data(), size);
    return Blob::verify(std::move(bytes), key);
  }
  Spool copy(size, place);
  os::Buffer chunk = room_for(os::Buffer::kLarge);
  while (copy.size() < size) {
    const std::string_view part = chunk.view().substr(0, size - copy.size());
    read_exactly(file, offset + copy.size(), chunk.data(), part.size());
    copy.append(part);
  }
  return std::move(copy).into_blob(key);
}

}  // namespace hotstart::entry
