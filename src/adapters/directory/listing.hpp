#pragma once

// What a synced directory holds. docs/reference/format.md is its specification.
//
//   listing = record*                         sorted by path
//   record  = string(path) number(kind) number(revision) number(mode) number(mtime) number(size)
//             string(content)

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/os/clock.hpp"
#include "core/entry/shared_set.hpp"
#include "hotstart/key.hpp"

namespace hotstart::directory {

struct ListedFile {
  enum class Kind : std::uint8_t { file, link, removed };

  /// Of two records of a path, the greater wins. It is the time of publishing, in nanoseconds since
  /// 1970, but always beyond that of the record which it replaced, so clocks may disagree.
  std::uint64_t revision = 0;
  Kind kind = Kind::file;
  std::uint32_t mode = 0;
  /// A file's mtime, or the time of a removal.
  os::Duration modified{};
  std::uint64_t size = 0;
  /// A file's SHA-256, or a link's target.
  std::string content{};

  /// Whether both describe the same thing, whoever published it.
  [[nodiscard]] bool same_as(const ListedFile& other) const noexcept;

  friend auto operator<=>(const ListedFile&, const ListedFile&) = default;
};

/// By path, relative to the directory.
using Listing = std::map<std::string, ListedFile, std::less<>>;

/// Keeps the greater record of each path. So order and repetition do not matter, and any two
/// versions of a listing, from any hosts, can be merged.
void merge_into(Listing& listing, Listing other);

/// Drops old removals, and the oldest records of a listing that has grown too long.
void trim(Listing& listing, os::Duration now);

std::string encode(const Listing& listing);
/// Throws wire::Malformed, also for a path or a link that would leave the directory.
Listing decode(std::string_view bytes);

/// Whether a link at `path` leads to a place in the directory, whatever other such links there are.
bool stays_inside(std::string_view path, std::string_view target);

/// Empty for a path at the top.
std::string_view parent_of(std::string_view path) noexcept;

// A listing as a set, whose key is the scope.

/// `name` is that of the entry's key: `directory` for `run --dir`, or `xla.directory`.
bool is_listing(std::string_view name, const entry::Head& head) noexcept;

/// Empty if `rows` are no listing that can be used.
Listing listing_in(std::string_view rows);

entry::Set set_of(const Key& scope, const Listing& listing);
std::optional<std::string> merge_listings(std::string_view stored, std::string_view added);

}  // namespace hotstart::directory
