#include "insight/report/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/os/size_limit.hpp"
#include "hotstart/error.hpp"

namespace hotstart::report {

OutputFile::OutputFile(std::string path, std::string_view suffix) : path_(std::move(path)) {
  os::Status found;
  os::attempt([&] { found = os::status(path_).value_or(found); });
  if (found.is_file() && found.size > 0 && !path_.ends_with(suffix)) {
    throw UsageError(fmt::format(
        "{} exists and does not end with {}, so it is not overwritten. Name another file", path_,
        suffix));
  }
  file_ = os::Fd(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666));
  if (!file_) throw os::Error(errno, "write", path_);
}

void OutputFile::write(std::string_view text) const {
  const os::SizeLimitGuard guard;
  while (!text.empty()) {
    const ssize_t count = ::write(file_.get(), text.data(), text.size());
    if (count < 0 && errno != EINTR) throw os::Error(errno, "write", path_);
    if (count > 0) text.remove_prefix(count);
  }
  file_.check_close();
}

}  // namespace hotstart::report
