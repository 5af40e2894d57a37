#pragma once

#include <array>
#include <string>
#include <vector>

namespace hotstart::doctor {

/// What a module of the package reported, through python/hotstart/_rows.py.
struct PythonRows {
  /// A kind and four cells.
  using Row = std::array<std::string, 5>;

  std::vector<Row> rows;
  /// Why there are none.
  std::string failure;
};

/// Runs `module` in that interpreter. Throws os::Error if it cannot be started.
PythonRows python_rows(const std::string& python, const std::string& module);

}  // namespace hotstart::doctor
