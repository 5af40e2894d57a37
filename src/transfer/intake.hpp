#pragma once

// Copying into the directory. An intact entry that is there already stays, unless `replace` is set.

#include <optional>
#include <string>

#include "transfer/site.hpp"
#include "transfer/tally.hpp"

namespace hotstart::transfer {

/// Throws Error if the file is no whole pack.
void import_pack(const Site& site, const std::string& path, bool replace, Tally& tally);

/// Takes each entry from the first remote that has it: those of a label, or else all that the
/// remotes list. Throws UsageError if there is no remote.
void pull(const Site& site, const std::optional<std::string>& label, bool replace, Tally& tally);

}  // namespace hotstart::transfer
