#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "mirror/listing.hpp"
#include "mirror/store.hpp"
#include "os/file.hpp"

namespace hotstart::mirror {

/// A file of the directory that the cache has too.
struct Mirrored {
  Record record;
  /// As it was when it was seen to agree with the record.
  os::Status status;
};

using MirroredFiles = std::map<std::string, Mirrored, std::less<>>;

struct Restored {
  MirroredFiles files;
  /// The digests that the listing has and the cache, as far as is known, has not.
  std::set<std::string> lost;
  /// The first thing that the system refused.
  std::string fault;
};

/// Fills `directory` from the listing, newest first up to the cache's `max_size`. If nobody else
/// uses it, whatever does not agree with the listing is removed; otherwise files are only added.
/// Throws os::Error if the directory cannot be brought to a known state.
Restored restore(Store& store, const Listing& listing, const std::string& directory, bool alone);

}  // namespace hotstart::mirror
