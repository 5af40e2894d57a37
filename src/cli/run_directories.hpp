#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/os/process.hpp"

namespace hotstart::cli {

/// The directories of `hotstart run --dir`.
class RunDirectories {
 public:
  /// Throws UsageError for a bad one.
  static void check_names(const std::vector<std::string>& variables);

  /// Fills a directory for each variable, and sets the variable in `launch`. A directory that
  /// cannot be had is a warning.
  RunDirectories(const std::vector<std::string>& variables, const std::string& label,
                 os::Launch& launch);
  ~RunDirectories();

  /// Publishes what the command has left. Unless `quiet`, says what was done.
  void finish(const os::Outcome& outcome, bool quiet);

 private:
  struct State;

  /// Null if there are no directories.
  std::unique_ptr<State> state_;
};

}  // namespace hotstart::cli
