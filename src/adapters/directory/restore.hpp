#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "adapters/directory/listing.hpp"
#include "adapters/directory/ninja_builds.hpp"
#include "adapters/directory/repository.hpp"
#include "base/os/file.hpp"

namespace hotstart::directory {

/// A file of the directory that the cache has too.
struct SyncedFile {
  ListedFile record;
  /// As it was when it was seen to agree with the record.
  os::Status status;
};

using SyncedFiles = std::map<std::string, SyncedFile, std::less<>>;

struct Restored {
  SyncedFiles files;
  /// The digests that the listing has and the cache, as far as is known, has not.
  std::set<std::string> lost;
  /// Whether files have stayed of which the listing says nothing.
  bool has_unlisted = false;
  /// The first thing that the system refused.
  std::string fault;
  /// Unset if other jobs were using the directory.
  std::optional<NinjaBuilds> builds;
};

/// Whether that is an mtime which `restore` gives.
inline bool is_backdated(os::Duration modified) noexcept {
  return modified >= os::Duration::zero() && modified < std::chrono::seconds(1);
}

/// Fills `directory` from the listing, newest first up to the cache's `max_size`. If nobody else
/// uses it, whatever does not agree with the listing is removed; otherwise files are only added.
/// With `keep_unlisted`, files of which the listing says nothing stay, unless they are transient.
///
/// Whether an output from another host is newer than a source on this one is chance, and a tool
/// such as make would take it for proof. So files are dated to the first second of 1970, in their
/// old order, unless all were in place already or NinjaBuilds has proof.
///
/// Throws os::Error if the directory cannot be brought to a known state.
Restored restore(Repository& store, const Listing& listing, const std::string& directory,
                 bool alone, bool keep_unlisted = false);

}  // namespace hotstart::directory
