#pragma once

// Most entries are made once. A set is one that many hosts add to: a key's variants, a label, a
// directory's listing, a remote's index. Its one member holds its rows, and its kind has a Merge.

#include <optional>
#include <string>
#include <string_view>

#include "base/os/clock.hpp"
#include "core/entry/draft.hpp"
#include "core/entry/tier.hpp"

namespace hotstart::entry {

/// The rows of both, or nothing if `added` brings no news, as it must not to the result. Malformed
/// `stored` rows count as none. Throws wire::Malformed if `added` are.
using Merge = std::optional<std::string> (*)(std::string_view stored, std::string_view added);

struct Set {
  BlobPtr blob;
  Merge merge;

  /// Of `like`, it takes the key, its record and its times. Eviction goes by the compile time.
  static Set make(const Head& like, std::string_view member, std::string_view rows, Merge merge);
  static Set make(const Key& key, std::string_view member, std::string_view rows, Merge merge) {
    return {blob_of(key, member, rows), merge};
  }

  [[nodiscard]] const Digest& key() const noexcept { return blob->header().key; }

  /// `stored`, which may be null, with these rows added. Null if it has them all.
  [[nodiscard]] BlobPtr added_to(const BlobPtr& stored) const;

  /// Adds these rows to the tier's copy, and keeps what others add meanwhile. False if it had them
  /// all. Throws the tier's faults.
  ///
  /// No tier can compare and swap, so writers take turns by the set's lease, and wait for at most
  /// `patience`. Where there is none, each looks again after writing, and repeats what another has
  /// overwritten. With no patience it does neither, and a race can lose rows.
  bool add_to(Tier& tier, os::Duration patience) const;
};

/// Empty if `set` is null or is no set.
std::string_view rows_of(const BlobPtr& set) noexcept;

}  // namespace hotstart::entry
