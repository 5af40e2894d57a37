#pragma once

#include <map>
#include <string>

#include "core/disk/eviction.hpp"
#include "insight/sinks/counts.hpp"

namespace hotstart::cli {

/// A directory's statistics in Prometheus's text format. No label holds a user's text.
std::string as_prometheus(const sinks::Counts& counts, const disk::Usage& usage,
                          const disk::Budget& budget,
                          const std::map<std::string, disk::Usage>& space);

}  // namespace hotstart::cli
