#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "toolchain/clock_macros.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/mentions.hpp"

namespace hotstart::toolchain {

/// Finds every file that a compile could include, and every place where it could look for one, for
/// compilers that run inside the process and list nothing.
///
/// It errs on one side only. It follows each directive whatever conditions it is under, and looks
/// in each directory even after a match. Where it cannot bound the answer it throws
/// Uncacheable, as any function here may.
class HeaderSearch {
 public:
  /// Takes the macros, directories and forced includes from `options`.
  explicit HeaderSearch(const Words& options);

  /// Adds a text that the compiler is given as the file `name`.
  void add_text(const std::string& name, std::string_view text);

  /// Follows all that was added.
  Inputs finish();

  /// After `finish`: a source that the compiler must accept, with the same options, for that answer
  /// to be complete. It asks whether the compiler has macros of its own that change a header's
  /// name. Empty if there is nothing to ask.
  [[nodiscard]] std::string question() const;

  /// Whether any text could put a header's path into the result.
  [[nodiscard]] bool sees_file_names() const noexcept { return sees_file_names_; }
  /// Changes with the content of the files that were found. 0 if there are none.
  [[nodiscard]] std::uint64_t fingerprint() const noexcept { return fingerprint_; }

 private:
  void follow(const Mention& mention);
  void inspect(std::string_view text);
  void visit(const std::string& path);

  Words options_;
  Words directories_;
  Mentions mentions_;
  ClockMacros clock_;
  /// By tidied path, device and inode.
  std::set<std::tuple<std::string, std::uint64_t, std::uint64_t>> scanned_;
  Inputs inputs_;
  std::uint64_t fingerprint_ = 0;
  bool sees_file_names_ = false;
};

}  // namespace hotstart::toolchain
