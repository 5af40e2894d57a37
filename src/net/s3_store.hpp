#pragma once

#include <memory>

#include "remote/store.hpp"
#include "settings/url.hpp"

namespace hotstart::net {

std::unique_ptr<remote::Store> open_s3_store(const settings::Url& url,
                                             const remote::StoreOptions& options);

}  // namespace hotstart::net
