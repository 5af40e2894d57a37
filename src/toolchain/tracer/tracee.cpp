#include "toolchain/tracer/tracee.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "toolchain/inputs.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

std::string link_to(pid_t id, int descriptor) {
  return descriptor == AT_FDCWD ? fmt::format("/proc/{}/cwd", id)
                                : fmt::format("/proc/{}/fd/{}", id, descriptor);
}

}  // namespace

std::string Tracee::bytes_at(std::uint64_t address, std::size_t size) const {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size};
  const ssize_t count = ::process_vm_readv(id, &here, 1, &there, 1, 0);
  if (count < 0 && errno != EFAULT && errno != ESRCH) {
    throw Uncacheable("one of its programs cannot be observed");
  }
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

std::string Tracee::text_at(std::uint64_t address) const {
  constexpr std::size_t kStep = 512;  // It divides a page, so no read fails for the next page.
  std::string text;
  while (address != 0 && text.size() < PATH_MAX) {
    const std::uint64_t next = address + text.size();
    const std::string more = bytes_at(next, kStep - (next % kStep));
    const std::size_t end = more.find('\0');
    text.append(more, 0, end);
    if (more.empty() || end != std::string::npos) break;
  }
  return text;
}

std::string Tracee::path_of(int descriptor) const {
  std::error_code error;
  std::string path = std::filesystem::read_symlink(link_to(id, descriptor), error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Uncacheable("one of its programs cannot be observed");
  }
  return path;
}

std::optional<os::Status> Tracee::status_of(int descriptor) const {
  return peek(link_to(id, descriptor));
}

Words Tracee::descriptors() const { return os::list_directory(fmt::format("/proc/{}/fd", id)); }

Words Tracee::command() const {
  return split(os::read_file(fmt::format("/proc/{}/cmdline", id)).value_or(""), {"\0", 1});
}

}  // namespace hotstart::toolchain
