#pragma once

// Whose a lookup or an entry is: the adapter that it names, else the one that its key's name
// starts with, up to a dot or a dash, else `other`.

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "core/disk/maintenance.hpp"

namespace hotstart::sinks {

/// Their numbers are stored, so new ones go at the end.
inline constexpr auto kKnownAdapters = std::to_array<std::string_view>(
    {"other", "torch", "triton", "jax", "numba", "xla", "neuron", "jit_cache", "exec",
     "shared_library", "object_store", "orc", "nvrtc", "opencl", "directory"});

/// These two borrow from their arguments.
std::string_view adapter_of(std::string_view named, std::string_view key_name) noexcept;
/// `start` is the start of an entry, and may be cut short or damaged. Empty for a list of variants.
std::string_view adapter_of_entry(std::string_view start) noexcept;

/// At most 64 letters, digits, dots, dashes and underscores, and so safe in any output.
std::string plain_name(std::string_view adapter);

/// What each adapter's entries take, with their members' files. It reads the start of every entry.
std::map<std::string, disk::Usage> usage_by_adapter(const disk::Layout& layout,
                                                    const disk::Watcher& watcher = {});

}  // namespace hotstart::sinks
