#pragma once

// The GNU build ID of a shared library: a digest that its linker made of it. It identifies a
// compiler of a hundred megabytes in one short read.

#include <string>

#include "hotstart/detail/export.hpp"

namespace hotstart::detail {

/// In hexadecimal. Empty if the file has none or cannot be read.
HOTSTART_API std::string build_id_of(const std::string& path);

struct LoadedLibrary {
  std::string path;
  /// From memory, so it holds even if the file has been replaced. Empty if it has none.
  std::string build_id;
};

/// The library whose image holds `address`. Both fields are empty if none does.
HOTSTART_API LoadedLibrary library_at(const void* address);

/// The first loaded library whose file name starts with `prefix`, likewise.
HOTSTART_API LoadedLibrary library_named(const std::string& prefix);

}  // namespace hotstart::detail
