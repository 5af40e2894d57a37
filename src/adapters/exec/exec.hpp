#pragma once

#include <string>

#include "base/os/process.hpp"
#include "toolchain/words.hpp"

namespace hotstart::exec {

using toolchain::Words;

/// The arguments of `hotstart exec`.
struct Request {
  Words command;
  Words inputs{};
  Words outputs{};
  Words variables{};
  std::string depfile{};
  /// A job started this compiler and knows of no cache. If it cannot be cached, that is thrown.
  bool is_for_job = false;
};

struct Result {
  /// The command's, now or when it was stored. What it captured is for the caller to print.
  os::Outcome outcome;
  /// For the user: why the command could not start, or why its success was not stored.
  std::string note{};
};

/// Restores the command's outputs from the cache, or runs it and stores them. This process stands
/// in for the command, or under `disable` becomes it. Throws UsageError for a bad request, and
/// MissError.
Result execute(const Request& request);

}  // namespace hotstart::exec
