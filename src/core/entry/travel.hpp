#pragma once

// What is recorded about a compile leaves the machine without a user's text.

#include "core/entry/blob.hpp"

namespace hotstart::entry {

/// The entry with digests for its key's values, but for this machine's `host()`, and without the
/// texts of its conditions and its subject. Throws wire::Malformed.
BlobPtr concealed(const BlobPtr& blob);

/// An entry that was fetched for `key`, with that key's record back in place.
BlobPtr revealed(const BlobPtr& blob, const Key& key);

}  // namespace hotstart::entry
