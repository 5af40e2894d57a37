#pragma once

#include <string>

#include "base/os/lock_file.hpp"

namespace hotstart::os {

/// A file that appears under its final name whole, or not at all. Unless it is published, its
/// destructor removes it; if its process is killed, LockFile::take_abandoned finds it.
class TemporaryFile {
 public:
  /// Creates `<prefix><16 hexadecimal digits>`.
  TemporaryFile(const std::string& prefix, mode_t mode);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  /// Stays open after `publish`.
  [[nodiscard]] const Fd& fd() const noexcept { return file_.fd(); }

  /// Throws unless all that was written has been accepted. On NFS this is when the data travels.
  void finish_writing();
  /// Finishes writing, and renames it over whatever is at `destination`.
  void publish(PathArg destination);

 private:
  std::string path_;
  LockFile file_;
  bool finished_ = false;
};

}  // namespace hotstart::os
