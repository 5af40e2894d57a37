#include "core/settings/directory.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/scratch.hpp"
#include "core/settings/settings_file.hpp"
#include "hotstart/error.hpp"

namespace hotstart::settings {
namespace {

namespace fs = std::filesystem;

class Chooser {
 public:
  Chooser(const Config& config, bool create)
      : config_(config), create_(create && !config.readonly) {}

  DirectoryChoice choose() && {
    const auto usual = xdg_directory("XDG_CACHE_HOME", ".cache");
    if (!usual) note("there is no home directory");
    if (usual && take(*usual / "hotstart")) return std::move(choice_);

    const auto home = os::home_directory();
    if (!home || *home / ".cache" == usual || !take(*home / ".cache/hotstart")) {
      const auto temporary = os::private_directory_in(os::temporary_directory(), create_);
      if (temporary) take(*temporary / "cache");
    }
    choice_.warning += fmt::format(
        ", so entries are kept in {}. Set HOTSTART_DIR to a directory that you can write",
        choice_.dir ? choice_.dir->native() : "memory only");
    return std::move(choice_);
  }

 private:
  void note(std::string problem) {
    if (choice_.warning.empty()) choice_.warning = std::move(problem);
  }

  bool take(const fs::path& dir) {
    try {
      const std::string problem = problem_with(dir);
      if (problem.empty()) choice_.dir = dir;
      note(problem);
    } catch (const os::Error& error) {
      note(error.what());
    }
    return choice_.dir.has_value();
  }

  std::string problem_with(const fs::path& dir) {
    auto found = os::status(dir);
    if (!found) {
      // Under sudo, HOME may still be another user's, who would then find the name taken.
      for (fs::path parent = dir.parent_path(); !found; parent = parent.parent_path()) {
        found = os::status(parent);
        if (found && found->owner != ::geteuid() && found->owner != 0) {
          return fmt::format("{} belongs to another user", parent.native());
        }
        if (!parent.has_relative_path()) break;
      }
      if (!create_) return {};
      os::make_directories(dir, os::directory_mode(config_.file_mode()));
      found = os::status(dir);
    }
    if (!found || !found->is_directory()) return fmt::format("{} is no directory", dir.native());
    if (found->owner != ::geteuid()) return fmt::format("{} belongs to another user", dir.native());
    if ((found->mode & (config_.shared ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0) {
      return fmt::format("other users can write {}", dir.native());
    }
    if (!config_.readonly && !os::is_writable(dir)) {
      choice_.read_only.push_back(dir);
      return fmt::format("{} is read-only", dir.native());
    }
    return {};
  }

  const Config& config_;
  bool create_;
  DirectoryChoice choice_;
};

}  // namespace

DirectoryChoice choose_directory(const Config& config, bool create) {
  if (config.dir) return {config.dir, {}, {}};
  return Chooser(config, create).choose();
}

void require_directory(const std::optional<fs::path>& dir, bool defies_readonly) {
  if (!dir) throw Error("the cache has no directory. Name one with HOTSTART_DIR");
  if (const auto found = os::status(*dir); found && !found->is_directory()) {
    throw Error(fmt::format("{} is no directory. See hotstart config", dir->native()));
  }
  if (!defies_readonly) return;
  throw Error(
      fmt::format("cannot change {} while readonly is set. See hotstart config", dir->native()));
}

}  // namespace hotstart::settings
