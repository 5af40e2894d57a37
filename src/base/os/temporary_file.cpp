#include "base/os/temporary_file.hpp"

#include "base/os/identity.hpp"

namespace hotstart::os {

TemporaryFile::TemporaryFile(const std::string& prefix, mode_t mode)
    : file_(LockFile::create_held([&] { return path_ = prefix + random_name(); }, mode)) {}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty() && file_) attempt([&] { unlink(path_); });
}

void TemporaryFile::finish_writing() {
  if (!finished_) fd().check_close();
  finished_ = true;
}

void TemporaryFile::publish(PathArg destination) {
  finish_writing();
  rename(path_, destination);
  path_.clear();
}

}  // namespace hotstart::os
