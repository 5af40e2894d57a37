#include "base/os/writers.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "base/os/file.hpp"
#include "base/os/mount.hpp"
#include "base/os/syscall.hpp"

namespace hotstart::os {
namespace {

bool is_written_by_this_process(const Status& file) {
  return std::ranges::any_of(list_directory("/proc/self/fd"), [&](const std::string& number) {
    // The link's mode is the descriptor's.
    const std::string link = "/proc/self/fd/" + number;
    std::optional<Status> target;
    attempt([&] {
      if ((link_status(link).value_or(Status{}).mode & S_IWUSR) != 0) target = status(link);
    });
    return target && target->same_file(file);
  });
}

}  // namespace

// The kernel grants a read lease only on a file that nobody can write through. A writer that comes
// in the instant for which we hold it causes a signal, so that is made one which is ignored.
bool has_writers(const std::filesystem::path& path) {
  const Fd file = open_for_reading(path);
  if (!file) return false;
  const auto take_lease = [&] {
    return ::fcntl(file.get(), F_SETSIG, SIGURG) < 0 ? -1
                                                     : ::fcntl(file.get(), F_SETLEASE, F_RDLCK);
  };
  if (through_seam(Call::lock, path.c_str(), take_lease) == 0) {
    ::fcntl(file.get(), F_SETLEASE, F_UNLCK);
    return false;
  }
  // NFSv4 gives the same answer for every file that its server has not delegated to this host.
  if (errno == EAGAIN && !mount_of(path).network) return true;
  return is_written_by_this_process(file.status());
}

}  // namespace hotstart::os
