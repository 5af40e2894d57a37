#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "insight/why/journal.hpp"

namespace hotstart::why {

/// The compiles of one thing that bypassed the cache for one reason. The texts may hold any bytes.
struct Bypasses {
  Digest key{};
  std::string title;
  std::string reason;
  std::uint64_t compiles = 0;
  os::Duration time{};
};

/// How many of them a report shows.
inline constexpr std::size_t kBypassesShown = 12;

/// Of those that the journal remembers and that ended from `since` on. The costliest are first.
std::vector<Bypasses> read_bypasses(const disk::Layout& layout, os::Duration since = {});

}  // namespace hotstart::why
