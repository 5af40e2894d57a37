#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/settings/config.hpp"

namespace hotstart::settings {

struct DirectoryChoice {
  /// Unset if the cache has to work from memory alone.
  std::optional<std::filesystem::path> dir;
  /// Default places that are ours but cannot be written, as in a container's image.
  std::vector<std::filesystem::path> read_only;
  /// Why the usual place is not used, and what is; empty if it is.
  std::string warning;
};

/// The `dir` setting as it is, else the first default place that is safe and writable. Entries are
/// code that will run, so a default place that another user owns or can write is passed over.
/// Without `create`, it tells where the cache is or would be, and makes nothing.
DirectoryChoice choose_directory(const Config& config, bool create);

/// For a command, which cannot go on from memory. Throws Error if there is no `dir`, if something
/// else has its name, or if the command `defies_readonly`.
void require_directory(const std::optional<std::filesystem::path>& dir, bool defies_readonly);

}  // namespace hotstart::settings
