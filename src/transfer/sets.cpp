#include "transfer/sets.hpp"

#include "adapters/directory/listing_entry.hpp"
#include "core/entry/variants.hpp"
#include "core/key/encoding.hpp"
#include "core/key/key_data.hpp"
#include "transfer/label.hpp"

namespace hotstart::transfer {

entry::Merge merge_for(const entry::Head& head) noexcept {
  key::Record key;
  os::attempt([&] { key = key::parse_record(head.key_record); });
  if (key.name == Label::kKeyName && Label::has_rows(head)) return Label::merge;
  if (key.name == key::kVariantListName && !key.variant.empty()) return entry::Variants::merge;
  return directory::is_listing(key.name, head) ? directory::merge_listings : nullptr;
}

bool copy_to(entry::Tier& tier, const entry::BlobPtr& blob, os::Duration patience) {
  if (const entry::Merge merge = merge_for(blob->head())) {
    return entry::Set{blob, merge}.add_to(tier, patience);
  }
  store_in(tier, blob, patience);
  return true;
}

}  // namespace hotstart::transfer
