#pragma once

#include <memory>

#include "core/settings/url.hpp"
#include "remote/hub/hub_repository.hpp"

namespace hotstart::net {

/// A repository of the Hugging Face Hub. It reads the index once, and then each parcel as a range
/// of its pack, straight from where the Hub last redirected to. So a process costs the Hub's rate
/// limit about one request for each pack, however many entries it reads.
std::unique_ptr<remote::HubRepository> open_hub_store(const settings::Url& url,
                                                      const remote::StoreOptions& options);

}  // namespace hotstart::net
