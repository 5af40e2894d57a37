#pragma once

#include <memory>

#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::net {

std::unique_ptr<remote::Store> open_s3_store(const settings::Url& url,
                                             const remote::StoreOptions& options);

}  // namespace hotstart::net
