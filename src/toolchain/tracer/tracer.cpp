#include "toolchain/tracer/tracer.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/spawning.hpp"
#include "toolchain/tracer/tree.hpp"

namespace hotstart::toolchain {
namespace {

void say(const os::Fd& line, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const ssize_t count = ::send(line.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

/// Fewer bytes than `size` only at the end.
std::size_t hear(const os::Fd& line, void* buffer, std::size_t size) noexcept {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = ::recv(line.get(), static_cast<char*>(buffer) + done, size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) done += count;
  }
  return done;
}

constexpr std::string_view kYes = "y";
constexpr std::string_view kRefusal = "n";
constexpr std::string_view kYesWithoutNotices = "p";

std::string hear_answer(const os::Fd& line) noexcept {
  char answer = kRefusal[0];
  hear(line, &answer, 1);
  return {answer};
}

}  // namespace

Tracer::Tracer(bool is_compiler, bool knows_input) noexcept {
  os::attempt([&] {
    if (is_compiler) filter_.emplace(/*has_notices=*/true);
    call_numbered(0, 0);  // So that no other thread is making its table at the fork.
    os::Line line = os::Line::open();
    os::Line reads = os::Line::open();
    reads_ = std::move(reads.near_end);
    process_ = ::fork();
    if (process_ == 0) serve(line.far_end, reads.far_end, knows_input);
    line.far_end = os::Fd();
    const std::string answer = hear_answer(line.near_end);
    if (answer == kYesWithoutNotices) filter_.emplace(/*has_notices=*/false);
    if (answer != kRefusal) line_ = std::move(line.near_end);
  });
}

Tracer::~Tracer() {
  if (line_) ::shutdown(line_.get(), SHUT_RDWR);
  if (process_ > 0) ::waitpid(process_, nullptr, 0);
}

std::function<void()> Tracer::hook() const {
  if (!works()) return {};
  return [this] {
    ::prctl(PR_SET_PTRACER, process_);  // Yama lets only ancestors trace unasked.
    say(line_, wire::bytes_of(::getpid()));
    if (hear_answer(line_) == kYes && filter_) (void)filter_->apply(line_);
  };
}

void Tracer::follow_reads(const std::function<void(const std::string&)>& take) const {
  std::string path;
  std::array<char, BUFSIZ> chunk{};
  for (ssize_t size = 0; (size = ::recv(reads_.get(), chunk.data(), chunk.size(), 0)) > 0;) {
    for (const char next : std::string_view(chunk.data(), size)) {
      if (next == '\0') {
        take(std::exchange(path, {}));
      } else {
        path += next;
      }
    }
  }
}

void Tracer::end_reads() const noexcept { ::shutdown(reads_.get(), SHUT_RD); }

Trace Tracer::finish() {
  ::shutdown(line_.get(), SHUT_WR);
  std::string bytes;
  std::array<char, BUFSIZ> chunk{};
  while (const std::size_t count = hear(line_, chunk.data(), chunk.size())) {
    bytes.append(chunk.data(), count);
  }
  Trace trace;
  trace.obstacle = "it could not be observed";
  trace.must_run_again = filter_.has_value();  // Its calls failed once the tracer was gone.
  os::attempt([&] { trace = Trace::parse(bytes); });
  if (trace.tracer_stays) process_ = 0;
  return trace;
}

void Tracer::serve(const os::Fd& line, const os::Fd& reads, bool knows_input) const noexcept {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  (void)std::signal(SIGCHLD, SIG_DFL);
  for (const int number : os::open_descriptors()) {
    if (number != line.get() && number != reads.get()) ::close(number);
  }
  const bool is_quick = can_trace([&] { return !filter_ || filter_->apply({}); });
  // The kernel may be too old for notices, or something round this process may have taken them.
  const auto apply_plain = [] {
    bool works = false;
    os::attempt([&] { works = Filter(/*has_notices=*/false).apply({}); });
    return works;
  };
  if (!is_quick && !(filter_ && can_trace(apply_plain))) ::_exit(0);
  say(line, is_quick ? kYes : kYesWithoutNotices);

  pid_t command = 0;
  if (hear(line, &command, sizeof command) != sizeof command) ::_exit(0);
  const bool is_seized = seize(command);
  say(line, is_seized ? kYes : kRefusal);
  os::attempt([&] {
    std::string unsent;
    std::optional<Notices> notices;
    if (filter_ && is_quick) notices.emplace(line);
    follow_tree(
        command, filter_.has_value(), knows_input, std::move(notices),
        [&](const std::string& path) {
          // The command never waits for the listener.
          unsent.append(path).push_back('\0');
          const ssize_t count =
              ::send(reads.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
          if (count > 0) unsent.erase(0, count);
        },
        [&](const Trace& trace) {
          say(line, trace.encode());
          ::shutdown(line.get(), SHUT_WR);
        });
  });
  ::_exit(0);
}

}  // namespace hotstart::toolchain
