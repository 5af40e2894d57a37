#pragma once

// Sets grow on many hosts. So they are merged where any other entry is copied.

#include <optional>

#include "core/entry/shared_set.hpp"

namespace hotstart::transfer {

/// Null unless it is a label, a directory's listing or a list of variants.
entry::Merge merge_for(const entry::Head& head) noexcept;

/// Gives a tier an entry of any kind. False if it is a set, and the tier had all its rows.
bool copy_to(entry::Tier& tier, const entry::BlobPtr& blob, os::Duration patience);

}  // namespace hotstart::transfer
