// The stand-in sends one byte, a Request. The listener sends each signal's number as a byte as soon
// as it has one, and a zero once it has sent all that came before a question.

#include "base/os/signal_listener.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <sstream>
#include <utility>

#include "base/os/spawning.hpp"

namespace hotstart::os {
namespace {

enum class Request : std::uint8_t { question, stopping };

/// Only a process's parent is told that it has stopped, so the listener has to look.
constexpr int kLookMilliseconds = 200;

template <class T>
void send_byte(const Fd& line, T value) noexcept {
  const auto byte = static_cast<std::uint8_t>(value);
  ::send(line.get(), &byte, 1, MSG_NOSIGNAL);
}

/// The fields of /proc/PROCESS/stat that follow the name. Empty if there is no such file.
std::vector<std::string> stat_fields(const std::string& process) {
  std::string text;
  attempt([&] { text = read_file("/proc/" + process + "/stat").value_or(""); });
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  return {std::istream_iterator<std::string>(fields), {}};
}

bool is_stopped(pid_t process) {
  const auto fields = stat_fields(std::to_string(process));
  return !fields.empty() && fields[0] == "T";
}

/// Whoever picks processes by name, as `pkill` does, must pick the listener only with the job.
void take_name_of(const std::vector<std::string>& words) {
  constexpr std::size_t kArgumentsStart = 45;
  ::prctl(PR_SET_NAME, "signal-listener");
  const auto fields = stat_fields("self");
  if (fields.size() > kArgumentsStart + 1) {
    const std::uintptr_t start = std::stoull(fields[kArgumentsStart]);
    const std::size_t size = std::stoull(fields[kArgumentsStart + 1]) - start;
    std::string title = fmt::format("(listener) {}", fmt::join(words, " "));
    title.resize(size);
    if (size > 0) title.copy(reinterpret_cast<char*>(start), size - 1);
  }
  ::prctl(PR_SET_DUMPABLE, 0);  // Which hides its program from `pidof`.
}

class Watch {
 public:
  Watch(Fd line, pid_t stand_in, pid_t job)
      : line_(std::move(line)), stand_in_(stand_in), job_(job) {
    for (const int number : open_descriptors()) {
      if (number != line_.get()) ::close(number);
    }
    sigset_t all;
    sigfillset(&all);
    signals_ = Fd(::signalfd(-1, &all, SFD_NONBLOCK));
    job_handle_ = Fd(static_cast<int>(::syscall(__NR_pidfd_open, job, 0)));
    // /proc may be that of another PID namespace.
    std::error_code ignored;
    can_look_ = std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(::getpid());
  }

  void run() {
    for (;;) {
      std::array<pollfd, 2> ready{{{line_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
      if (::poll(ready.data(), ready.size(), kLookMilliseconds) == 0 && can_look_) look();
      report_signals();
      if (ready[0].revents == 0) continue;
      Request request{};
      if (::recv(line_.get(), &request, 1, 0) != 1) break;
      stopped_with_job_ = request == Request::stopping;
      if (request == Request::question) send_byte(line_, 0);
    }
    // The job has asked the kernel for the same, but that is forgotten when it changes its user.
    ::syscall(__NR_pidfd_send_signal, job_handle_.get(), SIGKILL, nullptr, 0);
  }

 private:
  void report_signals() {
    for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
      if (std::cmp_equal(signal.ssi_pid, stand_in_)) continue;
      // This one may have reached the job before our SIGSTOP did, so it has to be passed on.
      if (signal.ssi_signo == SIGCONT && std::exchange(holds_job_, false)) continue;
      send_byte(line_, signal.ssi_signo);
    }
  }

  void look() {
    if (!is_stopped(stand_in_)) {
      holds_job_ = false;
    } else if (!is_stopped(job_)) {
      holds_job_ = !stopped_with_job_;
      stopped_with_job_ ? ::kill(stand_in_, SIGCONT) : ::kill(job_, SIGSTOP);
    }
  }

  Fd line_;
  Fd signals_;
  Fd job_handle_;
  pid_t stand_in_;
  pid_t job_;
  bool can_look_ = false;
  bool stopped_with_job_ = false;
  bool holds_job_ = false;
};

}  // namespace

SignalListener::SignalListener(pid_t job, const std::vector<std::string>& words) noexcept {
  attempt([&] {
    Line line = Line::open();
    const pid_t stand_in = ::getpid();
    const pid_t child = ::fork();
    if (child < 0) return;
    if (child == 0) {
      line.near_end = Fd();
      attempt([&] {
        Watch watch(std::move(line.far_end), stand_in, job);
        take_name_of(words);
        watch.run();
      });
      ::_exit(0);
    }
    process_ = child;
    line_ = std::move(line.near_end);
  });
  take_signals();  // It has its new name once it answers.
}

SignalListener::~SignalListener() {
  if (process_ == 0) return;
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

std::vector<int> SignalListener::take_signals() {
  std::vector<int> numbers;
  send_byte(line_, Request::question);
  while (line_) {
    pollfd answer{line_.get(), POLLIN, 0};
    if (::poll(&answer, 1, kLookMilliseconds) <= 0) {
      // The whole group may have been stopped, and only the stand-in continued.
      siginfo_t stop{};
      ::waitid(P_PID, process_, &stop, WSTOPPED | WNOHANG | WNOWAIT);
      if (stop.si_pid != 0) ::kill(process_, SIGCONT);
      continue;
    }
    std::uint8_t number = 0;
    if (::recv(line_.get(), &number, 1, 0) != 1) line_ = Fd();
    if (number == 0) break;
    numbers.push_back(number);
  }
  return numbers;
}

void SignalListener::announce_stop() const noexcept { send_byte(line_, Request::stopping); }

void SignalListener::forget() noexcept {
  line_ = Fd();
  process_ = 0;
}

}  // namespace hotstart::os
