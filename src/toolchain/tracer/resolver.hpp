#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Follows paths as the kernel does for a traced thread, and tells what they pass on the way.
class Resolver {
 public:
  struct Way {
    /// Where it leads: an absolute path without links. There need be nothing there.
    std::string end;
    /// The links that it follows, but for those that the command made.
    Words links{};
    /// It passes something that the command made, or that is another thing in each process.
    bool is_transient = false;
    /// It passes one of a process's descriptors, as /dev/stdin does.
    bool names_descriptor = false;
  };

  /// `is_made` tells whether the command made what is at such an end.
  Resolver(std::string working_directory, std::function<bool(const std::string&)> is_made)
      : working_directory_(std::move(working_directory)), is_made_(std::move(is_made)) {}

  /// Without `follow`, a link at the path's end is not followed.
  Way resolve(const std::string& path, bool follow, pid_t thread, int depth = 0);
  /// For after a change of names.
  void forget() { directories_.clear(); }

 private:
  std::string working_directory_;
  std::function<bool(const std::string&)> is_made_;
  std::unordered_map<std::string, Way> directories_;
};

}  // namespace hotstart::toolchain
