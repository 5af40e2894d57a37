#pragma once

// For benchmarks that run themselves again, to measure new processes.

#include <future>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/os/process.hpp"

namespace hotstart::bench {

/// Runs this program with one argument, and returns the number that it prints.
inline double rerun(const std::string& argument, std::vector<std::string> environment) {
  const os::Outcome outcome =
      os::run({.words = {"/proc/self/exe", argument}, .environment = std::move(environment)});
  if (outcome.status != 0) throw std::runtime_error(argument + " failed: " + outcome.err);
  return std::stod(outcome.out);
}

/// The sum of what eight processes at once print.
inline double rerun_eight(const std::string& argument,
                          const std::vector<std::string>& environment) {
  std::vector<std::future<double>> runs(8);
  for (auto& run : runs) run = std::async(std::launch::async, rerun, argument, environment);
  double sum = 0;
  for (auto& run : runs) sum += run.get();
  return sum;
}

}  // namespace hotstart::bench
