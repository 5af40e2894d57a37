#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/disk/maintenance.hpp"
#include "insight/report/run.hpp"
#include "insight/sinks/counts.hpp"
#include "insight/why/bypasses.hpp"

namespace hotstart::report {

/// All that the page shows of a cache.
struct Summary {
  struct Compile {
    Digest key{};
    std::string name;
    std::string adapter = "other";
    os::Duration time{};
    std::uint64_t bytes = 0;
    os::Duration last_used{};
  };

  std::string dir;
  std::string host;
  os::Duration now{};
  disk::Budget budget;
  sinks::Counts counts;
  std::map<std::string, disk::Usage> space;
  /// The costliest first.
  std::vector<Compile> compiles;
  std::vector<why::Bypasses> bypasses;
  std::vector<Run> runs;
};

/// Reads the head of every entry, and changes nothing. `watcher` must not be empty.
Summary summarize(const disk::Layout& layout, const disk::Budget& budget,
                  const disk::Watcher& watcher);

/// One HTML file that has no script and refers to nothing outside itself.
std::string as_page(const Summary& summary);

}  // namespace hotstart::report
