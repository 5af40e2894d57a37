#pragma once

#include "core/disk/layout.hpp"
#include "core/entry/blob.hpp"

namespace hotstart::disk {

/// Reads and verifies an entry's file, whose status is `found`. Throws wire::Malformed and
/// os::Error.
entry::BlobPtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                          const Digest& key);

}  // namespace hotstart::disk
