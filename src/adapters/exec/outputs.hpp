#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/os/file.hpp"
#include "hotstart/entry.hpp"
#include "hotstart/files.hpp"
#include "toolchain/words.hpp"

namespace hotstart::exec {

using toolchain::Words;

/// Throws Uncacheable if an output's name is taken by something that a restore must not replace,
/// such as a device or a link.
void check_replaceable(const Words& outputs);

/// Remembers the state of the declared outputs, and of other files that the command may write:
/// those that its arguments name, and those that compilers derive from their names.
class OutputWatch {
 public:
  OutputWatch(const Words& outputs, const Words& arguments);

  /// Throws Uncacheable unless every declared output has been written since, and no other file.
  void check() const;
  /// Whether `path` is now one of the declared outputs, under any spelling.
  [[nodiscard]] bool is_output(const std::string& path) const;

 private:
  Words outputs_;
  std::map<std::string, std::optional<os::Status>> before_;
};

void store_outputs(const Words& outputs, Files& files);

enum class Modes : std::uint8_t {
  stored,
  by_umask,  ///< As a compiler creates them: only whether a file is a program comes from the entry.
};

/// Writes all outputs under temporary names, then renames them, so that none is ever seen in part.
/// Throws os::Error.
void restore_outputs(const Words& outputs, const Entry& entry, Modes modes);

}  // namespace hotstart::exec
