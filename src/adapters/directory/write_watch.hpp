#pragma once

// The system does not say who closed a file, nor whether that was by dying, and the end of a
// process is told to its parent alone. So there are two proofs that a closed file is whole:
//
//  - It was renamed into place after its last write.
//  - While it was open, the command's own process was all of the job, and that process has said
//    that it opened the file as often as it was closed. We see how that one ends.
//
// Drawback: what a compiler writes in place as a child of the command is in doubt, however it
// ended.
//
// The job is not traced: a tracer or a seccomp filter would slow a whole training run, and break
// its debuggers and setuid programs.

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "adapters/directory/uses.hpp"

namespace hotstart::directory {

/// Follows the writes below a directory, on a thread of its own. If it cannot, all is in doubt.
class WriteWatch {
 public:
  using Paths = std::set<std::string, std::less<>>;

  /// The files that are there now are in doubt unless `is_known`. `has_peers` says whether another
  /// job may be writing there.
  WriteWatch(std::string directory, const std::function<bool(const std::string&)>& is_known,
             std::function<bool()> has_peers);
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  ~WriteWatch();

  /// For Launch::inspect. This process adopts the job's orphans, which it could not see otherwise.
  void inspect(int job) noexcept;
  /// Those of `files` for which there is no proof, as of now. A command that is ending has closed
  /// its files whether or not they were whole, so then there is none unless it `has_succeeded`.
  [[nodiscard]] Paths doubtful(Paths files, bool has_succeeded, const Uses& uses);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace hotstart::directory
