#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transfer/endpoints.hpp"

namespace hotstart::transfer {

/// Which entries to send. With nothing set, all in the directory.
struct Filter {
  /// Shell patterns, of which a key's name must match one.
  std::vector<std::string> names{};
  std::optional<os::Duration> used_within{};
  /// If set, it alone decides.
  std::optional<std::string> label{};
};

/// Sets are apart, since they are merged where other entries are copied. The lists of variants are
/// not among them: whoever sends a variant lists it.
struct Selection {
  std::vector<Digest> keys;
  std::vector<entry::BlobPtr> lists;
};

Selection select(const Endpoints& endpoints, const Filter& filter);

/// All copies of a label as one. A tier that fails is passed over with a warning. Throws Error if
/// no tier has it.
Label find_label(const Endpoints& endpoints, std::string_view name);

}  // namespace hotstart::transfer
