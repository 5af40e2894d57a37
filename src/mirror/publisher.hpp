#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mirror/restore.hpp"
#include "mirror/store.hpp"
#include "mirror/tree.hpp"

namespace hotstart::mirror {

/// What has become of the tool, which decides what its files can be taken for.
enum class Writer : std::uint8_t {
  running,    ///< A file is finished once it is closed, and has been left alone for a while.
  succeeded,  ///< A file is finished if it is closed.
  failed,     ///< It may have left any file half done, so only those seen finished earlier count.
};

/// Publishes the differences between a directory and what the cache is known to have of it.
class Publisher {
 public:
  Publisher(Store& store, Key scope, std::string directory, Restored restored);

  /// Returns how many files and links it published. Throws os::Error.
  std::size_t publish(Writer writer);
  /// Leaves out the files that are unpublished now, until they are written again.
  void doubt_changes();
  /// Whether the latest `publish` left out a file that may be half-written.
  [[nodiscard]] bool left_doubts() const noexcept { return left_doubts_; }

 private:
  struct Candidate {
    const std::string* path;
    const os::Status* status;
    /// Set once its content is stored.
    std::optional<Record> record{};
    bool refused = false;
  };

  [[nodiscard]] Tree changed_files(const Tree& tree) const;
  void keep_finished(Tree& files, Writer writer);
  std::vector<Candidate> store_all(const Tree& files);
  void store_one(Candidate& file);
  Listing removals(const Tree& tree);

  Store& store_;
  Key scope_;
  std::string directory_;
  os::Fd opened_directory_;
  MirroredFiles mirrored_;
  std::optional<NinjaBuilds> builds_;
  /// The digests whose content the cache has, and those for which a listing must not be believed.
  std::set<std::string> stored_;
  std::set<std::string> lost_;
  std::mutex stored_mutex_;
  /// Files that are not to be published as they are.
  Tree refused_;
  bool left_doubts_ = false;
};

}  // namespace hotstart::mirror
