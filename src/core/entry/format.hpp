#pragma once

// The stored form of an entry; docs/reference/format.md is its specification.
//
//   entry   = head body
//   head    = Header section* zero*          checksummed from `version` on
//   section = number(type) string(payload)   unknown types are skipped
//   body    = the members' bytes, each aligned, with zeros between

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding/checksum.hpp"
#include "hotstart/key.hpp"

namespace hotstart::entry {

constexpr std::size_t kMaxMembers = 100'000;
constexpr std::size_t kMaxMemberNameSize = 4096;
constexpr std::uint64_t kMaxHeadSize = std::uint64_t{256} << 20;

/// Of a member of that size, counting from the entry's start. A large one can be mapped by itself.
constexpr std::uint64_t alignment_for(std::uint64_t size) noexcept {
  return size >= (64 << 10) ? 4096 : 64;
}

constexpr std::uint64_t round_up(std::uint64_t offset, std::uint64_t alignment) noexcept {
  return (offset + alignment - 1) / alignment * alignment;
}

struct Header {
  static constexpr std::array<char, 8> kMagic{'H', 'O', 'T', 'S', 'T', 'A', 'R', 'T'};
  static constexpr std::uint32_t kVersion = 1;
  static constexpr std::uint32_t kUncompressed = 0;

  std::array<char, 8> magic = kMagic;
  Checksum head_checksum;
  std::uint32_t version = kVersion;
  std::uint32_t codec = kUncompressed;
  std::uint64_t head_size = 0;
  std::uint64_t body_size = 0;
  Checksum body_checksum;
  Digest key{};
  std::uint64_t compile_nanoseconds = 0;
  std::uint64_t created_nanoseconds = 0;

  /// Throws wire::Malformed unless `bytes` starts with the header of a file of `file_size` bytes.
  static Header parse(std::string_view bytes, std::uint64_t file_size);

  /// Tells the entries of one key apart. It stays the same when the key's record is concealed.
  [[nodiscard]] Checksum identity() const noexcept {
    return {body_checksum.low ^ created_nanoseconds, body_checksum.high};
  }
  [[nodiscard]] std::chrono::nanoseconds compile_time() const noexcept {
    return std::chrono::nanoseconds(compile_nanoseconds);
  }
};
static_assert(sizeof(Header) == 112);

struct Member {
  std::string_view name;
  std::uint32_t mode = 0;
  /// From the start of the body.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// All of an entry but its members' bytes. The views point into what it was parsed or made from.
struct Head {
  Header header;
  std::string_view key_record;
  /// Whether `key_record` has digests for values, so that its own digest is not the header's.
  bool is_concealed = false;
  /// Sorted by name.
  std::vector<Member> members;
  /// Of a variant: the digest of the key that it was stored for. See entry/conditions.hpp.
  std::optional<Digest> variant_of;
  std::string_view conditions;
  /// The conditions of an entry from before there were variants, in their own encoding.
  std::string_view inputs;
  std::string_view producer;
  /// Options::adapter.
  std::string_view adapter;
  /// Key::about.
  std::string_view subject;

  /// The key that a program asks for.
  [[nodiscard]] const Digest& base() const noexcept {
    return variant_of ? *variant_of : header.key;
  }

  /// Verifies and parses the head at the start of `bytes`. Throws wire::Malformed.
  static Head parse(std::string_view bytes, std::uint64_t file_size);

  /// Gives the members their offsets, and the header its sizes.
  void lay_out();
  /// Gives the header the head's size alone.
  void measure();
  /// Once laid out, and once the header has the body's checksum.
  [[nodiscard]] std::string encode() const;
};

/// Options::adapter, from the start of an entry that may be cut short or damaged.
std::string_view adapter_at_start(std::string_view bytes) noexcept;

}  // namespace hotstart::entry
