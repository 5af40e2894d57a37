#include "core/pack/format.hpp"

#include <fmt/core.h>

#include <cstddef>

#include "base/encoding/wire.hpp"

namespace hotstart::pack {

Header Header::parse(std::string_view bytes, std::uint64_t file_size) {
  using wire::Malformed;
  if (bytes.size() < sizeof(Header)) {
    throw Malformed(fmt::format("it has only {} bytes", bytes.size()));
  }
  const auto header = wire::Reader(bytes).plain<Header>();
  if (header.magic != kMagic) throw Malformed("it does not start as a pack does");
  if (header.version != kVersion) {
    throw Malformed(fmt::format("it has format version {}, and this Hotstart reads version {}",
                                header.version, kVersion));
  }
  if (header.checksum != header.expected_checksum()) {
    throw Malformed("the checksum of its header is wrong");
  }
  if (header.file_size != file_size) {
    throw Malformed(fmt::format("it has {} bytes instead of {}", file_size, header.file_size));
  }
  if (header.index_offset < sizeof(Header) || header.index_offset > file_size ||
      header.slots > (file_size - header.index_offset) / sizeof(Slot) ||
      header.entries >= header.slots) {
    throw Malformed("its header is impossible");
  }
  return header;
}

Checksum Header::expected_checksum() const noexcept {
  return hotstart::checksum(wire::bytes_of(*this).substr(offsetof(Header, version)));
}

std::uint64_t Header::home(const Digest& key) const noexcept {
  return wire::Reader(wire::bytes_of(key)).plain<std::uint64_t>() % slots;
}

Checksum Slot::expected_checksum(std::uint64_t number) const noexcept {
  Checksum sum = hotstart::checksum(wire::bytes_of(extent));
  sum.low ^= number;
  return sum;
}

}  // namespace hotstart::pack
