#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/cache.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// The directories that a compile may be moved from: a toolchain's prefix, an include directory.
///
/// A key names them by number, so a copy elsewhere has the same key. But a result may depend on
/// where it was made, through `__FILE__`, debug information or an absolute `#include`. Its entry
/// then records that place, as a condition, and a caller from another place makes another variant.
class Roots {
 public:
  /// Keeps the outermost of `candidates` that exist, but none of the system's directories, which
  /// compilers search wherever they are installed. `places` are where the compile is in other
  /// senses, such as its working directory.
  explicit Roots(const Words& candidates, Words places = {});

  /// `path` for a key: the number of its root and the rest, or else the path as it is.
  Value portable(const std::string& path);
  /// `text` for a key as it is. Any root that it mentions is then not free to move.
  Value literal(const std::string& text);

  /// Looks `key` up for this place.
  Claim claim(Cache& cache, const Key& key, Options options) const;

  /// Whether an output mentions a root or a place.
  [[nodiscard]] bool appear_in(std::string_view text) const;
  [[nodiscard]] bool appear_in_file(const std::string& path) const;

  /// Adds `inputs` to `files`, and the place if the result is `tied` to it or the inputs are.
  void record(const Inputs& inputs, bool tied, Files& files) const;

 private:
  [[nodiscard]] std::string place() const;

  Words roots_;
  Words places_;  // Including the roots.
  Words literals_;
};

/// Whether options compress the parts of an output in which Roots would look for paths.
bool hides_paths(const Words& arguments);

}  // namespace hotstart::toolchain
