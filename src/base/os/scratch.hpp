#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/os/lock_file.hpp"

namespace hotstart::os {

/// `<parent>/hotstart-<uid>`, if it is a directory that only this user can write. With `create`,
/// makes it if it is missing.
std::optional<std::filesystem::path> private_directory_in(const std::filesystem::path& parent,
                                                          bool create);

/// An empty directory that its owner removes. If the owner is killed, the next process to make one
/// removes it instead. The child of a fork leaves its parent's alone.
class ScratchDirectory {
 public:
  /// The system's places for temporary files, best first.
  static std::vector<std::filesystem::path> usual_places();

  /// In the first of `places` that works. Throws os::Error if none does.
  explicit ScratchDirectory(const std::vector<std::filesystem::path>& places = usual_places());
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] bool inherited() const noexcept { return !owner_; }

 private:
  void create_in(const std::filesystem::path& place);

  std::filesystem::path path_;
  LockFile owner_;
};

}  // namespace hotstart::os
