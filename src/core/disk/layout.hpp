#pragma once

// <dir>/CACHEDIR.TAG
// <dir>/v1/<2 hex>/<key>             an entry
// <dir>/v1/<2 hex>/<key>.<16 hex>/   its members as files, named for one content of that key
// <dir>/v1/tmp/<16 hex>              a file being written
// <dir>/v1/leases/<key>.<generation>
// <dir>/v1/{usage, pins, digests}                    bookkeeping, any of which may be lost
// <dir>/v1/{rejected, unsent/<remote>/<key>}         the same, for what others have or lack

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "base/os/lock_file.hpp"
#include "base/os/mount.hpp"
#include "base/os/temporary_file.hpp"
#include "core/entry/format.hpp"

namespace hotstart::disk {

constexpr unsigned kShards = 256;

/// One of our names in a shard. No other name is ever counted or removed.
struct ItemName {
  Digest key{};
  /// Set for the directory of an entry's members.
  std::optional<std::uint64_t> content{};

  static ItemName of_files(const entry::Header& header) noexcept {
    return {header.key, header.body_checksum.low ^ header.head_checksum.low};
  }
  static std::optional<ItemName> parse(std::string_view name);

  [[nodiscard]] unsigned shard() const noexcept { return key[0]; }

  friend bool operator==(const ItemName&, const ItemName&) = default;
};

/// The paths of one cache directory, and how files are made in it.
class Layout {
 public:
  /// With a `file_mode` of 0 nothing may be written. Touches nothing.
  Layout(const std::filesystem::path& dir, mode_t file_mode);

  [[nodiscard]] const std::string& dir() const noexcept { return dir_; }
  [[nodiscard]] mode_t file_mode() const noexcept { return file_mode_; }
  [[nodiscard]] bool writable() const noexcept { return file_mode_ != 0; }
  [[nodiscard]] const os::Mount& mount() const noexcept { return mount_; }

  [[nodiscard]] std::string path(const ItemName& item) const;
  [[nodiscard]] std::string shard(unsigned index) const;
  [[nodiscard]] std::string temporaries() const { return root_ + "tmp/"; }
  [[nodiscard]] std::string leases() const { return root_ + "leases/"; }
  [[nodiscard]] std::string usage() const { return root_ + "usage"; }
  [[nodiscard]] std::string pins() const { return root_ + "pins"; }
  [[nodiscard]] std::string rejected() const { return root_ + "rejected"; }
  [[nodiscard]] std::string unsent() const { return root_ + "unsent/"; }
  /// For the bookkeeping of others.
  [[nodiscard]] std::string file(std::string_view name) const { return root_ + std::string(name); }

  /// Makes the cache directory and its tag, if they are missing.
  void create() const;

  /// Runs `action`, which makes `path`. If that fails for want of a directory, makes the directory
  /// and runs it again. So no write checks first, and any part may be removed at any time.
  template <class F>
  auto creating(const std::string& path, F action) const {
    try {
      return action();
    } catch (const os::Error& error) {
      if (!repair(path, error)) throw;
    }
    return action();
  }

  /// Empty if there is none.
  [[nodiscard]] os::Fd open_entry(const Digest& key) const;
  /// Opens or creates one of our files, without locking it yet.
  [[nodiscard]] os::LockFile open_lock_file(const std::string& path) const;
  [[nodiscard]] os::TemporaryFile new_temporary(mode_t mode) const;
  /// For a Spool. Empty if the directory is read-only, or other hosts could pull a mapping away.
  [[nodiscard]] os::Fd new_unnamed() const;

 private:
  [[nodiscard]] bool repair(const std::string& path, const os::Error& error) const;

  std::string dir_;
  std::string root_;
  mode_t file_mode_;
  os::Mount mount_;
};

}  // namespace hotstart::disk
