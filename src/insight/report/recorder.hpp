#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/settings/config.hpp"
#include "insight/report/output_file.hpp"
#include "insight/report/run.hpp"

namespace hotstart::report {

/// Keeps what a `hotstart run` did: in the cache's history, in an enclosing run, and as a trace.
class Recorder {
 public:
  /// To be made just before `command` starts. Throws os::Error if there is a `trace_path` that
  /// cannot be written, which is better known now than after a long job.
  Recorder(const std::vector<std::string>& command, const std::string& label,
           const std::string& trace_path);

  struct Ending {
    std::string tally;
    /// No Python attached, and no process used a key.
    bool has_reached_nothing = false;
    /// Why the trace could not be written. That throws nothing, as the status is the command's.
    std::optional<std::string> failure{};
  };
  [[nodiscard]] Ending finish(const settings::Config& config, const sinks::RunLog& run_log,
                              int status) &&;

 private:
  Run run_;
  std::optional<OutputFile> trace_;
};

}  // namespace hotstart::report
