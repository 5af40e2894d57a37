#pragma once

#include <cstddef>
#include <limits>

#include "core/disk/layout.hpp"

namespace hotstart::disk {

/// Removes the temporary files and leases of processes that were killed, looking at no more than
/// `limit` of each. `now` is best the time of a new file there, since a server's clock may be off.
/// Returns how many it removed or, in a dry run, would have. Without `owners_lock`, live files
/// need not be locked, so it goes by age alone.
std::size_t remove_leftovers(const Layout& layout, os::Duration now, bool dry_run,
                             std::size_t limit = std::numeric_limits<std::size_t>::max(),
                             bool owners_lock = true);

}  // namespace hotstart::disk
