#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "core/entry/format.hpp"

namespace hotstart::entry {

/// A member laid out as a file, and the state in which that file was seen to be right.
struct MemberFile {
  std::filesystem::path path;
  os::Status verified;
  /// Set if the path leads through this descriptor, and so lasts only as long as a copy of it.
  std::shared_ptr<const os::Fd> descriptor{};

  [[nodiscard]] bool unchanged() const noexcept;
};

/// A plain member's own name. Any other gets one that is safe as a path, keeps its ending, and
/// differs from that of every other member.
std::string file_name(std::string_view member_name);

/// The mode of a member's file, where the cache's own files have `file_mode`.
mode_t member_mode(const Member& member, mode_t file_mode) noexcept;

/// Whether `file` holds exactly `content`.
bool holds(const os::Fd& file, std::string_view content);

/// Where an entry's members are laid out for all processes to share.
class FileStore {
 public:
  /// Keeps an entry's files from eviction until it is destroyed.
  class Pin {
   public:
    virtual ~Pin() = default;
    /// Makes sure that the member's file is right. Throws os::Error.
    virtual MemberFile place(const Member& member, std::string_view content) = 0;
  };

  virtual ~FileStore() = default;
  /// Throws os::Error.
  virtual std::unique_ptr<Pin> pin(const Header& header) = 0;
};

}  // namespace hotstart::entry
