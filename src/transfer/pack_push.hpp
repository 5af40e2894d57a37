#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/os/scratch.hpp"
#include "remote/packed/pack_repository.hpp"
#include "transfer/export.hpp"
#include "transfer/push.hpp"

namespace hotstart::transfer {

/// What a push to any repository of packs does before it uploads.
class PackPush {
 public:
  using SnapshotPtr = std::shared_ptr<const remote::PackRepository::Snapshot>;

  /// Its file is in the scratch directory.
  struct Pack {
    std::filesystem::path file;
    std::vector<pack::Extent> extents;
  };

  /// Each conflict is another's success, so this many hosts can push at once.
  static constexpr int kAttempts = 64;

  PackPush(const Endpoints& endpoints, const settings::Url& url);

  [[nodiscard]] remote::Remote& remote() const noexcept { return *remote_; }
  [[nodiscard]] const std::filesystem::path& scratch() const noexcept { return scratch_.path(); }

  /// Reads the index anew.
  static SnapshotPtr read_head(remote::Remote& remote);
  /// Waits the longer, the more attempts have met a conflict.
  static void back_off(int attempts);
  /// Throws Error if it is too large.
  static std::string encode(const remote::PackIndex& index);

  /// Of the entries that `head` lacks. Adds the sets that go with the selection to `sets`.
  Pack pack_entries(const Selection& selection, const PushOptions& options,
                    const remote::PackIndex& head, std::vector<entry::BlobPtr>& sets,
                    Progress& progress) const;
  /// Of the sets that have news for the repository, each merged with its copy there.
  Pack pack_sets(const std::vector<entry::BlobPtr>& sets, Progress& progress) const;

 private:
  Pack fill(std::span<const Digest> keys, const Loader& load, Progress& progress,
            VariantLists& variants) const;

  const Endpoints& endpoints_;
  std::shared_ptr<remote::Remote> remote_;
  os::ScratchDirectory scratch_;
};

}  // namespace hotstart::transfer
