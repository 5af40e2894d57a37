#include "adapters/directory/listing_entry.hpp"

#include <string>

#include "base/encoding/wire.hpp"

namespace hotstart::directory {

constexpr std::string_view kListingMember = "listing";

bool is_listing(std::string_view name, const entry::Head& head) noexcept {
  return (name == "directory" || name == "xla.directory") && head.members.size() == 1 &&
         head.members.front().name == kListingMember;
}

Listing listing_in(std::string_view rows) {
  try {
    return decode(rows);
  } catch (const wire::Malformed&) {
    return {};
  }
}

entry::Set set_of(const Key& scope, const Listing& listing) {
  return entry::Set::make(scope, kListingMember, encode(listing), merge_listings);
}

std::optional<std::string> merge_listings(std::string_view stored, std::string_view added) {
  Listing listing = listing_in(stored);
  const std::string before = encode(listing);
  merge_into(listing, decode(added));
  trim(listing, os::wall_now());
  std::string after = encode(listing);
  return after != before ? std::optional(std::move(after)) : std::nullopt;
}

}  // namespace hotstart::directory
