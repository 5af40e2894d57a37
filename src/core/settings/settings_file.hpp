#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hotstart/settings.hpp"

namespace hotstart::settings {

struct SettingsFile {
  std::filesystem::path path;
  Settings settings;
};

/// Reads `$HOTSTART_CONFIG`, else the user's file, else the system's, if there is one. Throws
/// UsageError, with the line, for bad syntax or a bad value; unknown names go to `warnings`.
std::optional<SettingsFile> read_settings_file(std::vector<std::string>& warnings);

/// Expands a leading `~`, and takes a relative `path` from `base`, else the working directory.
std::filesystem::path resolve_path(const std::filesystem::path& path,
                                   const std::filesystem::path& base = {});

/// `$<variable>` if it is an absolute path, else `fallback` in the home directory.
std::optional<std::filesystem::path> xdg_directory(const char* variable, const char* fallback);

}  // namespace hotstart::settings
