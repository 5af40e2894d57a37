#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/digest_hash.hpp"
#include "entry/format.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::detail {

/// The entries that a loader refused lately. Removing one is not enough, since a tier may be
/// read-only; and a later entry of the same key, from any process, has to be given its chance.
class Rejections {
 public:
  /// `entries` are the head checksums of that key's entries in each tier.
  void add(const Digest& key, std::vector<Checksum> entries, std::string why) {
    rejected_.put(key, {std::move(entries), std::move(why)});
  }

  [[nodiscard]] bool covers(const entry::Header& header) {
    const auto found = rejected_.get(header.key);
    return found && std::ranges::count(found->entries, header.head_checksum) > 0;
  }

  [[nodiscard]] std::optional<std::string> reason(const Digest& key) {
    const auto found = rejected_.get(key);
    return found ? std::optional(found->why) : std::nullopt;
  }

 private:
  struct Rejection {
    std::vector<Checksum> entries;
    std::string why;
  };

  Memo<Digest, Rejection, DigestHash> rejected_{1024};
};

}  // namespace hotstart::detail
