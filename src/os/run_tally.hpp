#pragma once

// What all the processes of one `hotstart run` have done. The counters are in memory that the run
// owns and its descendants map, so a count survives `_exit` and `kill -9`, and no file is left.

#include <cstdint>
#include <string>

#include "os/clock.hpp"
#include "os/file.hpp"

namespace hotstart::os {

struct RunCounts {
  std::uint64_t hits = 0;
  std::uint64_t compiles = 0;
  Duration saved{};
};

/// Adds to the tally that this process inherited. Outside a run it does nothing.
void add_to_run(const RunCounts& counts) noexcept;

class RunTally {
 public:
  /// A descendant counts here if this variable holds `address()`.
  static constexpr const char* kVariable = "_HOTSTART_RUN";

  /// Throws os::Error.
  RunTally();

  [[nodiscard]] std::string address() const;
  [[nodiscard]] RunCounts read() const;

 private:
  Fd memory_;
};

}  // namespace hotstart::os
