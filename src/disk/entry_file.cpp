#include "disk/entry_file.hpp"

#include <array>
#include <cerrno>

#include "encoding/wire.hpp"

namespace hotstart::disk {
namespace {

os::Buffer read_whole(const os::Fd& file, std::size_t size) {
  os::Buffer bytes = os::Buffer::allocate(size);
  if (file.read_at(0, bytes.data(), size) != size) throw wire::Malformed("it ends early");
  return bytes;
}

os::Buffer load(const Layout& layout, const os::Fd& file, std::size_t size) {
  if (size < os::Buffer::kLarge) return read_whole(file, size);

  // A size that is damaged must not cost its worth of memory.
  std::array<char, sizeof(entry::Header)> header;
  entry::Header::parse({header.data(), file.read_at(0, header.data(), header.size())}, size);
  try {
    if (layout.mount().network) return read_whole(file, size);
  } catch (const std::bad_alloc&) {
    throw os::Error(ENOMEM, "read");
  }
  os::Buffer mapped = os::Buffer::map(file, size);
  mapped.load();
  return mapped;
}

}  // namespace

entry::ImagePtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                           const Digest& key) {
  if (!found.is_file()) throw wire::Malformed("it is not a regular file");
  return entry::Image::verify(load(layout, file, found.size), key);
}

}  // namespace hotstart::disk
