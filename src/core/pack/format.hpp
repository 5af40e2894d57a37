#pragma once

// The stored form of a pack; docs/reference/format.md is its specification.
//
//   pack  = Header (zero* parcel)* zero* index
//   index = Slot+        a hash table with linear probing
//
// The header and each slot carry a checksum of their own, so a lookup verifies all that it relies
// on and reads nothing else.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/encoding/checksum.hpp"
#include "hotstart/key.hpp"

namespace hotstart::pack {

constexpr std::string_view kSuffix = ".hotpack";
/// Of the parcels and the index.
constexpr std::uint64_t kAlignment = 64;

struct Header {
  static constexpr std::array<char, 8> kMagic{'H', 'O', 'T', 'S', 'P', 'A', 'C', 'K'};
  static constexpr std::uint32_t kVersion = 1;
  /// Some parcel is compressed. Flags are hints, so a reader ignores those that it does not know.
  static constexpr std::uint32_t kCompressed = 1;

  std::array<char, 8> magic = kMagic;
  Checksum checksum{};
  std::uint32_t version = kVersion;
  std::uint32_t flags = 0;
  std::uint64_t file_size = 0;
  std::uint64_t entries = 0;
  std::uint64_t index_offset = 0;
  std::uint64_t slots = 0;

  /// Throws wire::Malformed unless `bytes` is the header of a file of `file_size` bytes.
  static Header parse(std::string_view bytes, std::uint64_t file_size);

  [[nodiscard]] Checksum expected_checksum() const noexcept;
  /// The slot at which the search for `key` starts.
  [[nodiscard]] std::uint64_t home(const Digest& key) const noexcept;
  [[nodiscard]] std::uint64_t after(std::uint64_t slot) const noexcept {
    return slot + 1 == slots ? 0 : slot + 1;
  }
};
static_assert(sizeof(Header) == 64);

/// Where a key's parcel is.
struct Extent {
  Digest key{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Slot {
  Extent extent{};
  Checksum checksum{};

  [[nodiscard]] bool empty() const noexcept { return extent.size == 0; }
  [[nodiscard]] Checksum expected_checksum(std::uint64_t number) const noexcept;
};
static_assert(sizeof(Slot) == 64);

}  // namespace hotstart::pack
