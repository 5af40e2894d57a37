#pragma once

// When a file last changed, by this host's clock. On a file server its times do not say that. So
// there it is also noted when this host first saw the file in each state: in this process and in
// `table`, which may be null.
//
// Whether an input changed during a compile is judged by its ctime, since inputs are known only
// afterwards. Drawback: the empty file from which a server's clock is read is briefly in one of the
// user's directories.

#include <filesystem>

#include "base/os/file.hpp"
#include "core/key/digest_table.hpp"

namespace hotstart::key {

/// Of a clock that cannot be read. It is more than any two time zones differ by.
constexpr os::Duration kAssumedLag = std::chrono::days(2);

/// Of the file's device, inode, size, mtime and ctime.
Checksum state_checksum(const os::Status& file);

/// A time by the wall clock from which on the file has been as it is. It writes nothing to a file
/// server, so on one that is no earlier than the first call for the file in this state.
os::Duration seen_unchanged_since(const std::filesystem::path& path, const os::Status& file,
                                  DigestTable* table);

/// Whether the file's date is after `time`, which is by the wall clock. If need be, this reads the
/// file server's clock.
bool dated_after(os::Duration time, const std::filesystem::path& path, const os::Status& file,
                 DigestTable* table);

/// Whether the file may have changed after `time`, even if a host with a wrong clock has dated it.
bool changed_after(os::Duration time, const std::filesystem::path& path, const os::Status& file,
                   DigestTable* table);

}  // namespace hotstart::key
