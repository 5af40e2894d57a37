#pragma once

// Copies what Proteus has cached into the entries of an ObjectStore.
//
// Proteus's files say neither what made them nor what they run on, so the user states both, and
// only a store with just that toolchain and target sees the result. They have no checksum either,
// and are written in place, so each must at least be an ELF file that is all there.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/cache.hpp"

namespace hotstart::jit {

/// The toolchain of files for which the user states none.
inline constexpr std::string_view kProteusToolchain = "proteus";

struct ProteusOrigin {
  std::string toolchain{kProteusToolchain};
  /// Without one it is `host()`, and code for another kind of processor is skipped.
  std::optional<std::string> target{};
};

struct ProteusImport {
  struct Skipped {
    std::string name;
    std::string why;
  };

  std::uint64_t imported = 0;  ///< Hashes, each of which may have had a file from every rank.
  std::uint64_t present = 0;   ///< Hashes that the cache had already, and that it keeps.
  std::uint64_t bytes = 0;
  std::vector<Skipped> skipped;  ///< Files, by name.
};

/// Changes no file of Proteus's. Throws UsageError if `directory` holds none, and Error if the
/// cache fails.
ProteusImport import_proteus_directory(Cache& cache, const std::filesystem::path& directory,
                                       const ProteusOrigin& origin);

}  // namespace hotstart::jit
