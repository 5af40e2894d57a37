#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hotstart/files.hpp"
#include "hotstart/key.hpp"
#include "key/digest_table.hpp"

namespace hotstart::entry {

using Roots = std::span<const std::filesystem::path>;

struct RecordedInputs {
  /// For Head::inputs.
  std::string encoded;
  /// Why the result may not match what was recorded, and so must not be stored; empty if it does.
  std::string doubt;
};

/// Digests the inputs that a compile discovered. It may have read them at any time since `started`,
/// by the wall clock, so one that has changed since is in doubt, as is such a File of its key.
RecordedInputs record_inputs(const Key& key, const Files& files, Roots roots,
                             std::optional<os::Duration> started, key::DigestTable* digests);

/// Says which of the recorded inputs differs now, if one does.
std::optional<std::string> changed_input(std::string_view encoded, Roots roots,
                                         key::DigestTable* digests);

}  // namespace hotstart::entry
