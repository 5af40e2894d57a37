#pragma once

#include <map>
#include <string>

#include "disk/counts.hpp"
#include "disk/eviction.hpp"

namespace hotstart::cli {

/// A directory's statistics in Prometheus's text format. No label holds a user's text.
std::string as_prometheus(const disk::Counts& counts, const disk::Usage& usage,
                          const disk::Budget& budget,
                          const std::map<key::Adapter, disk::Usage>& space);

}  // namespace hotstart::cli
