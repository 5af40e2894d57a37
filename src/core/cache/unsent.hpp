#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/disk/layout.hpp"

namespace hotstart::detail {

/// The entries of a directory that one remote has yet to get: a file for each, from before its
/// upload until that has succeeded, so that a later process finds them however this one ends.
/// A fault costs only the note, and nothing here throws for one.
class Unsent {
 public:
  Unsent(disk::Layout layout, std::string_view remote);

  void add(const Digest& key) const noexcept;
  void remove(const Digest& key) const noexcept;

  /// Those that no other process is sending. If there are any, later calls get none until `resume`
  /// or for some minutes, so that a slow remote does not hold up the end of every job.
  [[nodiscard]] std::vector<Digest> take() const noexcept;
  void resume() const noexcept;

 private:
  [[nodiscard]] std::string path_of(const Digest& key) const;
  [[nodiscard]] std::string pause_path() const { return directory_ + "paused"; }

  disk::Layout layout_;
  std::string directory_;
};

}  // namespace hotstart::detail
