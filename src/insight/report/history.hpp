#pragma once

// The last runs, each in a file `<dir>/v1/runs/<start>-<16 hex>`, with the start as 16 hex digits:
//
//   run   = "hotstart run 1\n" checksum(body) body
//   body  = string(title) string(host) number(start) number(duration) number(status) number(hits)
//           number(compiles) number(saved) number(omitted) { event }
//   event = number(kind) number(start) number(duration) number(process) number(thread)
//           string(first bytes of the key) string(name)
//
// Times are nanoseconds. A file that is anything else is passed over, and ages out as the rest do.

#include <cstddef>
#include <vector>

#include "core/disk/layout.hpp"
#include "insight/report/run.hpp"

namespace hotstart::report {

inline std::string runs_path(const disk::Layout& layout) { return layout.file("runs/"); }

// Together they bound the history to 4.5 MB.
inline constexpr std::size_t kRunsKept = 8;
inline constexpr std::size_t kEventsKept = 5000;
/// As many as the command line shows.
inline constexpr std::size_t kKeyBytesKept = 6;

// These throw os::Error.
void add_to_history(const disk::Layout& layout, Run run);
/// The latest first.
std::vector<Run> read_runs(const disk::Layout& layout);
void clear_history(const disk::Layout& layout);

}  // namespace hotstart::report
