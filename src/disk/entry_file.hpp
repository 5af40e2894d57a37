#pragma once

#include "disk/layout.hpp"
#include "entry/image.hpp"

namespace hotstart::disk {

/// Reads and verifies an entry's file, whose status is `found`. Throws wire::Malformed and
/// os::Error.
entry::ImagePtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                           const Digest& key);

}  // namespace hotstart::disk
