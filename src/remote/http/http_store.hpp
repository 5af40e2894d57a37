#pragma once

#include <memory>

#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

/// A web server that takes PUT. It holds no leases, since such servers ignore conditions on writes.
std::unique_ptr<remote::Store> open_http_store(const settings::Url& url,
                                               const remote::StoreOptions& options);

}  // namespace hotstart::net
