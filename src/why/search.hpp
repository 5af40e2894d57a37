#pragma once

#include <memory>
#include <span>

#include "why/explanation.hpp"
#include "why/shelf.hpp"

namespace hotstart::why {

/// Compares `wanted`, the key of `miss`, with the entries that the sketches say are most like it.
/// Gives `explanation` the nearest, and the fields that never have the same value twice.
/// Throws wire::Malformed if `wanted` is.
void add_nearest(std::span<const std::unique_ptr<Shelf>> shelves, const Event& miss,
                 const key::Record& wanted, Explanation& explanation);

}  // namespace hotstart::why
