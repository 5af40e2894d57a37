#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "pack/writer.hpp"
#include "remote/parcel.hpp"
#include "transfer/selection.hpp"
#include "transfer/tally.hpp"

namespace hotstart::transfer {

/// Gives a key's entry, or null. It is called from several threads.
using Loader = std::function<entry::ImagePtr(const Digest&)>;

/// Adds the entries to a pack in the order of `keys`, compressing and signing them in parallel.
/// What `load` throws is that entry's failure. Throws os::Error if the pack cannot be written.
void fill_pack(pack::Writer& writer, std::span<const Digest> keys, const Loader& load,
               remote::Codec codec, const remote::Context& context, Tally& tally);

/// Returns the pack's size. Throws Error rather than write a pack without entries.
std::uint64_t export_pack(const Site& site, const Filter& filter, const std::string& path,
                          remote::Codec codec, Tally& tally);

}  // namespace hotstart::transfer
