#pragma once

// A listing as a set, whose key is the scope.

#include "adapters/directory/listing.hpp"
#include "core/entry/shared_set.hpp"
#include "hotstart/key.hpp"

namespace hotstart::directory {

/// `name` is that of the entry's key: `directory` for `run --dir`, or `xla.directory`.
bool is_listing(std::string_view name, const entry::Head& head) noexcept;

/// Empty if `rows` are no listing that can be used.
Listing listing_in(std::string_view rows);

entry::Set set_of(const Key& scope, const Listing& listing);
std::optional<std::string> merge_listings(std::string_view stored, std::string_view added);

}  // namespace hotstart::directory
