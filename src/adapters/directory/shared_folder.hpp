#pragma once

// <cache>/v1/directories/<name>/       what the tool is given
// <cache>/v1/directories/<name>.jobs   who is using it
// <cache>/v1/directories/<name>.uses   what they have used; see toolchain/use_log.hpp
//
// A job holds locks on three bytes of the second file. Byte 0 is its turn to fill the directory.
// Byte 1 is shared by all that use it. Each job also has a byte of its own, in which it writes a
// mark that it takes back only if it ends in good order. So a mark that nobody has locked tells of
// a job that was killed, and that may have left half a file.

#include <cstdint>
#include <set>
#include <string>

#include "adapters/directory/repository.hpp"
#include "base/os/lock_file.hpp"
#include "core/settings/config.hpp"

namespace hotstart::directory {

/// The directory that one user's jobs of one scope share on a machine, and this job's part in it.
class SharedFolder {
 public:
  /// Makes the directory if need be, and waits for the turn to fill it. Throws os::Error.
  SharedFolder(Repository& store, const std::string& name);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// Whether no other job uses it. That stays so until `end_turn`.
  [[nodiscard]] bool alone() const noexcept { return alone_; }
  /// Whether any other job has used it since this one began.
  [[nodiscard]] bool has_had_peers() const;
  /// Whether the jobs before this one all ended in good order.
  [[nodiscard]] bool was_in_order() const noexcept { return was_in_order_; }

  /// Lets other jobs in. Programs that are started from now on keep the directory in use for as
  /// long as they live.
  void end_turn();
  /// Whether another job has been killed that no earlier call knew of.
  bool peer_was_killed();
  /// Says that this job has left no half-written file.
  void leave_in_order();

 private:
  void await_turn(Repository& store);
  void set_mark();

  std::string path_;
  os::LockFile jobs_;
  /// A copy that neither fork nor exec closes.
  os::Fd for_programs_;
  bool alone_ = false;
  bool was_in_order_ = false;
  std::uint64_t own_byte_ = 0;
  std::set<std::uint64_t> killed_;
};

/// Removes the directories that no job uses, and that none has used for `idle`.
void remove_idle_folders(const settings::Config& config, os::Duration idle = {}) noexcept;

}  // namespace hotstart::directory
