#pragma once

#include <string>
#include <string_view>

#include "os/file.hpp"

namespace hotstart::report {

/// A file that the user has named, opened as a shell's `>` would: it may be a pipe or a link.
/// Its functions throw os::Error.
class OutputFile {
 public:
  explicit OutputFile(std::string path);

  void write(std::string_view text) const;

 private:
  std::string path_;
  os::Fd file_;
};

}  // namespace hotstart::report
