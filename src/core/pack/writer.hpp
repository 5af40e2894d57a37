#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/temporary_file.hpp"
#include "core/pack/format.hpp"

namespace hotstart::pack {

/// Writes a pack, which appears whole or not at all. The same parcels in the same order give the
/// same bytes. Throws os::Error.
class Writer {
 public:
  /// Also removes what killed writers of that path have left.
  Writer(std::string path, mode_t mode);

  /// Takes what parcel::wrap made, once for each key.
  void add(std::string_view parcel);
  /// Adds bytes that readers ignore.
  void pad(std::string_view bytes);
  /// Writes the index, and renames the pack over whatever is at its path. Returns its size.
  std::uint64_t seal();

  [[nodiscard]] const std::vector<Extent>& extents() const noexcept { return extents_; }

 private:
  std::string path_;
  os::TemporaryFile file_;
  std::vector<Extent> extents_;
  std::uint64_t end_ = sizeof(Header);
  std::uint32_t flags_ = 0;
};

}  // namespace hotstart::pack
