#include "base/os/helper_process.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>

#include "base/os/spawning.hpp"

namespace hotstart::os {
namespace {

bool await_close(const Fd& line, Duration limit) noexcept {
  const Duration start = monotonic_now();
  for (;;) {
    const auto left =
        std::chrono::floor<std::chrono::milliseconds>(limit - (monotonic_now() - start));
    pollfd closed{line.get(), POLLIN, 0};
    const int ready =
        ::poll(&closed, 1, static_cast<int>(std::clamp<long>(left.count(), 0, INT_MAX)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace

HelperProcess::HelperProcess(const std::function<void(const AwaitEnd&)>& body) {
  Line line = Line::open();
  line_ = std::move(line.near_end);
  process_ = ::fork();
  if (process_ < 0) throw Error(errno, "start a process");
  if (process_ > 0) return;

  line_ = Fd();
  release_inherited_descriptors();
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  attempt([&] { body([&](Duration limit) { return await_close(line.far_end, limit); }); });
  ::_exit(0);
}

bool HelperProcess::finish(Duration patience) noexcept {
  if (!line_) return true;
  ::shutdown(line_.get(), SHUT_WR);
  const bool ended = await_close(line_, patience);
  if (!ended) ::kill(process_, SIGKILL);
  // One that hangs on a dead mount may not die for a long time.
  ::waitpid(process_, nullptr, ended ? 0 : WNOHANG);
  line_ = Fd();
  return ended;
}

}  // namespace hotstart::os
