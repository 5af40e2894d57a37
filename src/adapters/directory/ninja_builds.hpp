#pragma once

// ninja calls an output up to date if its log has the command and no input is newer. Times from two
// hosts say nothing of that, so a log is restored only with proof: a seal beside it, which lists
// the digest of every file of the build, in the format of sha256sum.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "adapters/directory/tree.hpp"

namespace hotstart::directory {

/// The builds in a directory that one job had to itself at its start.
class NinjaBuilds {
 public:
  /// Digests by path, which is as ninja has it: absolute, or from the build's folder.
  using Seal = std::map<std::string, std::string>;

  static bool is_log(std::string_view path) noexcept;
  static bool is_seal(std::string_view path) noexcept;

  explicit NinjaBuilds(std::string directory) : directory_(std::move(directory)) {}

  /// The seal of the log at that path, if every file is as it says. Null if not, and then the
  /// caller must remove the log.
  const Seal* verify(const std::string& log) noexcept;
  /// To be called once the directory is filled.
  void start_job() noexcept;
  /// Seals each build whose log has changed, where that can be done soundly. True if it wrote one.
  bool seal_changed(const Tree& tree) noexcept;
  /// Whether that file is as a seal of this job's says, and so is whole.
  [[nodiscard]] bool has_sealed(const std::string& path, const os::Status& status) const;

 private:
  struct Build {
    /// Its log, when it was last verified or looked at.
    os::Status log;
    Seal at_start;
  };

  [[nodiscard]] std::optional<Seal> make_seal(const std::filesystem::path& folder,
                                              const Seal& at_start) const;

  std::string directory_;
  os::Duration started_{};
  std::map<std::string, Build> builds_;
  Tree sealed_;
};

}  // namespace hotstart::directory
