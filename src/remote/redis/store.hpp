#pragma once

// A parcel is one hash, so that the server evicts and migrates its chunks together:
//
//   first       the first chunk
//   rest        "<id> <count>" if more chunks follow, else empty
//   <id>:<n>    those chunks, from 1 to count
//
// A parcel of several chunks is built under another name, which expires if its writer dies, and is
// then renamed. `id` is new for each upload, so a reader cannot mix the chunks of two.

#include <memory>

#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::net::redis {

/// For a `redis://` or `rediss://` URL.
std::unique_ptr<remote::Store> open_store(const settings::Url& url,
                                          const remote::StoreOptions& options);

}  // namespace hotstart::net::redis
