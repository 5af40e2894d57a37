#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "adapters/directory/job_inputs.hpp"
#include "adapters/directory/repository.hpp"
#include "adapters/directory/restore.hpp"
#include "adapters/directory/tree.hpp"
#include "adapters/directory/write_watch.hpp"

namespace hotstart::directory {

/// What has become of the tool, which decides what its files can be taken for.
enum class Writer : std::uint8_t {
  running,    ///< A file is finished once it is closed, and has been left alone for a while.
  succeeded,  ///< A file is finished if it is closed.
  failed,     ///< It may have left any file half done, so only those seen finished earlier count.
};

/// Publishes the differences between a directory and what the cache is known to have of it.
class Publisher {
 public:
  /// Without `watch`, whoever closes a file is taken to have finished it. Without `inputs`, which
  /// `watch` needs, files have no conditions.
  Publisher(Repository& store, Key scope, std::string directory, Restored restored,
            WriteWatch* watch = nullptr, JobInputs* inputs = nullptr);

  /// Returns how many files and links it published. Throws os::Error.
  std::size_t publish(Writer writer);
  /// Leaves out the files that are unpublished now, until they are written again.
  void distrust_changes();
  /// Whether the latest `publish` left out a file that may be half-written.
  [[nodiscard]] bool left_files_unsure() const noexcept { return left_files_unsure_; }
  /// How many it left out for want of proof.
  [[nodiscard]] std::size_t withheld() const noexcept { return withheld_; }
  /// Set if that is because their inputs are not known.
  [[nodiscard]] const std::string& doubt() const noexcept { return doubt_; }

 private:
  struct Candidate {
    const std::string* path;
    const os::Status* status;
    /// Set once its content is stored.
    std::optional<ListedFile> record{};
    bool refused = false;
  };

  [[nodiscard]] Tree changed_files(const Tree& tree) const;
  void keep_finished(Tree& files, Writer writer);
  void keep_proved(Tree& files, const Tree& changed, Writer writer);
  std::vector<Candidate> store_all(const Tree& files);
  void store_one(Candidate& file);
  Listing removals(const Tree& tree);

  Repository& store_;
  Key scope_;
  std::string directory_;
  WriteWatch* watch_;
  JobInputs* inputs_;
  os::Fd opened_directory_;
  SyncedFiles synced_;
  std::optional<NinjaBuilds> builds_;
  /// The digests whose content the cache has, and those for which a listing must not be believed.
  std::set<std::string> stored_;
  std::set<std::string> lost_;
  std::mutex stored_mutex_;
  /// Files that are not to be published as they are.
  Tree refused_;
  bool left_files_unsure_ = false;
  std::size_t withheld_ = 0;
  std::string doubt_;
};

}  // namespace hotstart::directory
