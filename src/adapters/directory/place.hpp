#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::directory {

/// Where a job runs.
struct Place {
  /// What its code may work paths out from: the working directory, and the folder of the command's
  /// script if that is elsewhere, or else the first again. They have no links in them.
  std::vector<std::filesystem::path> roots;
  /// The working directory as `$PWD` has it.
  std::string logical;
  /// The command's own.
  std::string program;

  static Place of(const std::vector<std::string>& command);
  /// Throws wire::Malformed.
  static Place parse(std::string_view bytes);
  [[nodiscard]] std::string encode() const;
};

}  // namespace hotstart::directory
