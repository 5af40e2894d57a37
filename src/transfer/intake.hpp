#pragma once

// Copying into the directory. An intact entry that is there already stays, unless `replace` is set.

#include <optional>
#include <string>

#include "transfer/endpoints.hpp"
#include "transfer/progress.hpp"

namespace hotstart::transfer {

/// Throws Error if the file is no whole pack.
void import_pack(const Endpoints& endpoints, const std::string& path, bool replace,
                 Progress& progress);

/// Takes each entry from the first remote that has it: those of a label, or else all that the
/// remotes list. Throws UsageError if there is no remote.
void pull(const Endpoints& endpoints, const std::optional<std::string>& label, bool replace,
          Progress& progress);

}  // namespace hotstart::transfer
