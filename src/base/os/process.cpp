#include "base/os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/os/file.hpp"
#include "base/os/interceptor.hpp"
#include "base/os/spawning.hpp"

namespace hotstart::os {
namespace {

constexpr int kCannotRunStatus = 126;
constexpr int kNotFoundStatus = 127;
// How soon a child's end is noticed when a process that it left behind keeps its pipes open.
constexpr int kPollMilliseconds = 50;

pid_t spawn(const Launch& launch, const Pipe& out, const Pipe& err) {
  const std::string& program = launch.words.at(0);
  if (const int code = injected_error(Call::spawn, program)) throw Error(code, "run", program);
  const std::vector<char*> arguments = arguments_of(launch);
  const std::vector<char*> environment = environment_of(launch);
  sigset_t none;
  sigemptyset(&none);

  if (launch.before_exec) {
    const pid_t child = ::fork();
    if (child < 0) throw Error(errno, "run", program);
    if (child > 0) return child;
    redirect(launch, out, err);
    launch.before_exec();
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execvpe(program.c_str(), arguments.data(), environment.data());
    ::_exit(kCannotRunStatus);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!launch.inherit_output) {
    posix_spawn_file_actions_adddup2(&actions, out.write_end.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.write_end.get(), STDERR_FILENO);
  }
  if (!launch.inherit_input) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int code = posix_spawnp(&child, program.c_str(), &actions, &attributes, arguments.data(),
                                environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Error(code, "run", program);
  return child;
}

/// Returns whether the child has ended.
bool wait_for(pid_t child, int options, siginfo_t& end) {
  end = {};
  while (waitid(P_PID, child, &end, WEXITED | options) != 0) {
    if (errno != EINTR) throw Error(errno, "learn how a child process ended (is SIGCHLD ignored?)");
  }
  return end.si_pid != 0;
}

/// False if the time limit has passed.
bool capture(pid_t child, Pipe& out, Pipe& err, std::optional<Duration> limit, Outcome& outcome) {
  const Duration start = monotonic_now();
  siginfo_t end{};
  for (bool ended = false; !ended && (out.read_end || err.read_end || limit);) {
    if (limit && monotonic_now() - start > *limit) return false;
    std::array<pollfd, 2> ready{{{out.read_end.get(), POLLIN, 0}, {err.read_end.get(), POLLIN, 0}}};
    // A child that has closed both is about to end.
    poll(ready.data(), ready.size(), out.read_end || err.read_end ? kPollMilliseconds : 1);
    ended = wait_for(child, WNOHANG | WNOWAIT, end);
    if (!out.drain(outcome.out) && ready[0].revents != 0) out.read_end = Fd();
    if (!err.drain(outcome.err) && ready[1].revents != 0) err.read_end = Fd();
  }
  return true;
}

/// One that hangs in a driver may not die for a long time, and is then left unreaped.
void put_down(pid_t child) {
  kill(child, SIGKILL);
  siginfo_t end{};
  for (int look = 0; look < 100 && !wait_for(child, WNOHANG, end); ++look) {
    sleep_for(std::chrono::milliseconds(10));
  }
}

bool is_executable(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0;
}

}  // namespace

Outcome run(const Launch& launch) {
  Pipe out = launch.inherit_output ? Pipe() : Pipe::open();
  Pipe err = launch.inherit_output ? Pipe() : Pipe::open();
  const pid_t child = spawn(launch, out, err);
  out.write_end = Fd();
  err.write_end = Fd();

  Outcome outcome;
  if (!capture(child, out, err, launch.time_limit, outcome)) {
    put_down(child);
    outcome.timed_out = true;
    outcome.signal = SIGKILL;
    outcome.status = kSignalStatus + SIGKILL;
    return outcome;
  }
  siginfo_t end{};
  wait_for(child, 0, end);
  note_end(end, outcome);
  return outcome;
}

int status_of_failed_start(const Error& error) noexcept {
  return error.is(ENOENT) || error.is(ENOTDIR) ? kNotFoundStatus : kCannotRunStatus;
}

std::optional<std::string> find_program(const std::string& name, std::string_view directories,
                                        const std::function<bool(const std::string&)>& accept) {
  const auto fits = [&](const std::string& path) {
    return is_executable(path) && (!accept || accept(path));
  };
  if (name.find('/') != std::string::npos) return fits(name) ? std::optional(name) : std::nullopt;
  for (std::size_t start = 0; start <= directories.size();) {
    const std::size_t end = std::min(directories.find(':', start), directories.size());
    std::string path(end == start ? "." : directories.substr(start, end - start));
    path.append("/").append(name);
    if (fits(path)) return path;
    start = end + 1;
  }
  return std::nullopt;
}

std::string search_path() { return variable("PATH").value_or("/bin:/usr/bin"); }

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace hotstart::os
