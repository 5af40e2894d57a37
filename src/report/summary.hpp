#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "disk/counts.hpp"
#include "disk/maintenance.hpp"
#include "report/run.hpp"

namespace hotstart::report {

/// All that the page shows of a cache.
struct Summary {
  struct Compile {
    Digest key{};
    std::string name;
    key::Adapter adapter = key::Adapter::other;
    os::Duration time{};
    std::uint64_t bytes = 0;
    os::Duration last_used{};
  };

  std::string dir;
  std::string host;
  os::Duration now{};
  disk::Budget budget;
  disk::Counts counts;
  std::map<key::Adapter, disk::Usage> space;
  /// The costliest first.
  std::vector<Compile> compiles;
  std::vector<Run> runs;
};

/// Reads the head of every entry, and changes nothing. `watcher` must not be empty.
Summary summarize(const disk::Layout& layout, const disk::Budget& budget,
                  const disk::Watcher& watcher);

}  // namespace hotstart::report
