#pragma once

// The stores that use the network. Each is in the folder of its name.

#include <memory>

#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

using OpenStore = std::unique_ptr<remote::Store>(const settings::Url&, const remote::StoreOptions&);

OpenStore open_gcs_store;
OpenStore open_http_store;
OpenStore open_hub_store;
OpenStore open_oci_store;
OpenStore open_redis_store;
OpenStore open_s3_store;

}  // namespace hotstart::net
