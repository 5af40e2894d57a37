#pragma once

#include <memory>
#include <span>

#include "insight/why/catalog.hpp"
#include "insight/why/explanation.hpp"

namespace hotstart::why {

/// Compares `record`, the key of `miss`, with the entries that the sketches say are most like it.
/// Gives `explanation` the nearest, and the fields that never have the same value twice.
/// Throws wire::Malformed if `record` is.
void add_nearest(std::span<const std::unique_ptr<Catalog>> catalogs, const JournalRow& miss,
                 std::string_view record, Explanation& explanation);

}  // namespace hotstart::why
