#include "base/os/late_output.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/os/clock.hpp"

namespace hotstart::os {
namespace {

/// Enough for a filter to reach the end of its input. A command that starts a server pays it once.
constexpr auto kTimeToClose = std::chrono::milliseconds(200);

std::shared_ptr<const Fd> if_open(Pipe& pipe) {
  return pipe.read_end ? std::make_shared<const Fd>(std::move(pipe.read_end)) : nullptr;
}

void copy_in_background(const Fd& pipe, std::FILE* stream) noexcept {
  if (::fork() != 0) return;
  // The writer may outlive a signal to the group, and must not get SIGPIPE for it.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  for (const int number : open_descriptors()) {
    if (number != pipe.get() && number != ::fileno(stream)) ::close(number);
  }
  std::array<char, BUFSIZ> chunk{};
  for (;;) {
    const ssize_t count = ::read(pipe.get(), chunk.data(), chunk.size());
    if (count <= 0 || std::fwrite(chunk.data(), count, 1, stream) != 1 ||
        std::fflush(stream) != 0) {
      ::_exit(0);
    }
  }
}

}  // namespace

void collect_late_output(Pipe& out, Pipe& err, Outcome& outcome) {
  const Duration deadline = monotonic_now() + kTimeToClose;
  while (out.read_end || err.read_end) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - monotonic_now());
    if (left.count() <= 0) break;
    std::array<pollfd, 2> ready{{{out.read_end.get(), POLLIN, 0}, {err.read_end.get(), POLLIN, 0}}};
    ::poll(ready.data(), ready.size(), static_cast<int>(left.count()));
    if (!out.drain(outcome.out) && ready[0].revents != 0) out.read_end = Fd();
    if (!err.drain(outcome.err) && ready[1].revents != 0) err.read_end = Fd();
  }
  outcome.late_out = if_open(out);
  outcome.late_err = if_open(err);
}

void pass_on_late_output(const Outcome& outcome) noexcept {
  if (outcome.late_out) copy_in_background(*outcome.late_out, stdout);
  if (outcome.late_err) copy_in_background(*outcome.late_err, stderr);
}

}  // namespace hotstart::os
