#include "adapters/exec/standard_input.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace hotstart::exec {
namespace {

std::int64_t bytes_waiting() {
  int count = 0;
  return ioctl(STDIN_FILENO, FIONREAD, &count) == 0 ? count : -1;
}

bool stream_has_ended() {
  pollfd input{STDIN_FILENO, POLLIN | POLLRDHUP, 0};
  return poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLRDHUP)) != 0 &&
         bytes_waiting() == 0;
}

std::int64_t bytes_to_end_of_file() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 ? status.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
}

}  // namespace

StandardInput::StandardInput() {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) != 0) return;
  if (S_ISREG(status.st_mode)) {
    unread_ = bytes_to_end_of_file();
    if (unread_ != 0) kind_ = Kind::file;
  } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    unread_ = bytes_waiting();
    if (!stream_has_ended()) kind_ = Kind::stream;
  } else {
    const bool is_null = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
    if (!is_null && isatty(STDIN_FILENO) == 0) kind_ = Kind::device;
  }
}

bool StandardInput::was_read() const {
  if (kind_ == Kind::file) return bytes_to_end_of_file() != unread_;
  if (kind_ == Kind::stream) return bytes_waiting() != unread_ || stream_has_ended();
  return kind_ == Kind::device;
}

}  // namespace hotstart::exec
