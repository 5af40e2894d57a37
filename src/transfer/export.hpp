#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "core/pack/writer.hpp"
#include "core/parcel/parcel.hpp"
#include "transfer/progress.hpp"
#include "transfer/selection.hpp"

namespace hotstart::transfer {

/// Gives a key's entry, or null. It is called from several threads.
using Loader = std::function<entry::BlobPtr(const Digest&)>;

/// By their own keys.
using VariantLists = std::map<Digest, entry::BlobPtr>;

/// Adds the entries to a pack in the order of `keys`, compressing and signing them in parallel.
/// What `load` throws is that entry's failure. Throws os::Error if the pack cannot be written.
/// Entries go in concealed. Returns the lists of those that are variants.
VariantLists fill_pack(pack::Writer& writer, std::span<const Digest> keys, const Loader& load,
                       parcel::Codec codec, const remote::Context& context, Progress& progress);

/// Returns the pack's size. Throws Error rather than write a pack without entries.
std::uint64_t export_pack(const Endpoints& endpoints, const Filter& filter, const std::string& path,
                          parcel::Codec codec, Progress& progress);

}  // namespace hotstart::transfer
