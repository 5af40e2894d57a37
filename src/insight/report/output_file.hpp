#pragma once

#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace hotstart::report {

/// A file that the user has named, opened as a shell's `>` would: it may be a pipe or a link.
/// Its functions throw os::Error.
class OutputFile {
 public:
  /// Throws UsageError rather than empty a file whose name does not end with `suffix`: it is more
  /// likely the user's program, in the wrong place on the command line.
  OutputFile(std::string path, std::string_view suffix);

  void write(std::string_view text) const;

 private:
  std::string path_;
  os::Fd file_;
};

}  // namespace hotstart::report
