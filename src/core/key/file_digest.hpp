#pragma once

// A digest is not remembered for a file that changed in the last two seconds. On a file server,
// those count from when this host first saw the file as it is, and each check asks the server for
// its attributes. Drawback: a round trip for each input.

#include <filesystem>
#include <memory>
#include <optional>

#include "base/os/file.hpp"
#include "core/key/digest_table.hpp"
#include "hotstart/key.hpp"

namespace hotstart {

/// A File of a key, and its content at the time.
struct detail::FileState {
  std::filesystem::path path;
  Digest digest;
  /// Zero in a key that came from another process.
  os::Status status{};
};

namespace key {

/// Where a cache directory keeps its DigestTable.
constexpr const char* kDigestTableName = "v1/digests";

struct FileDigest {
  Digest digest;
  os::Status status;
};

/// The SHA-256 of a regular file's content, or nothing if there is no such file. It is remembered
/// in this process and in `table`, which may be null, by the file's device, inode, size, mtime and
/// ctime. Throws os::Error.
std::optional<FileDigest> digest_file(os::PathArg path, DigestTable* table);

/// What `digest_file` remembers of a file with that status.
std::optional<Digest> known_digest(const os::Status& file, DigestTable* table);

/// Has File values use `table` for as long as it lives, unless a later one is offered. While none
/// lives, they use the default directory's, if that exists.
void offer_digest_table(const std::shared_ptr<DigestTable>& table);
/// The latest of those that still lives, or null.
std::shared_ptr<DigestTable> offered_table();

/// Throws UsageError if the file cannot be read.
detail::FileState state_of(const File& file);

}  // namespace key
}  // namespace hotstart
