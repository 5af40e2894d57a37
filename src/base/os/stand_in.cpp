#include "base/os/stand_in.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <optional>
#include <utility>

#include "base/os/late_output.hpp"
#include "base/os/signal_listener.hpp"
#include "base/os/spawning.hpp"

namespace hotstart::os {
namespace {

/// systemd and Slurm signal a job's processes one after another, so the listener may be a bit
/// later.
constexpr Duration kSenderPace = std::chrono::milliseconds(20);
constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

bool stops(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

bool ends_by_default(int signal) {
  return !stops(signal) && signal != SIGCONT && signal != SIGCHLD && signal != SIGURG &&
         signal != SIGWINCH;
}

/// Has `signal` take its default action on this process.
void suffer(int signal) {
  const auto handler = std::signal(signal, SIG_DFL);
  sigset_t only;
  sigset_t mask;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, &mask);
  (void)raise(signal);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  (void)std::signal(signal, handler);
}

std::atomic<int> final_status{0};
std::atomic<int> final_signal{0};

void end_as_the_job(int /*signal*/) {
  if (final_signal != 0) die_by(final_signal);
  _exit(final_status);
}

void settle_on(const Outcome& outcome) {
  final_status = outcome.status;
  final_signal = outcome.signal;
  (void)std::signal(SIGPIPE, SIG_IGN);  // Nobody may be reading stderr any more.
  for (const int signal : kEndingSignals) {
    if (std::signal(signal, end_as_the_job) == SIG_IGN) (void)std::signal(signal, SIG_IGN);
  }
}

/// Blocks every signal while it lives, and remembers how they were before.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    queue_ = Fd(::signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!queue_) throw Error(errno, "watch for signals");
    pthread_sigmask(SIG_SETMASK, &all, &mask_);
    on_child_ = std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, exit statuses are lost.
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { restore(); }

  [[nodiscard]] int descriptor() const noexcept { return queue_.get(); }

  /// Those that have come for the job. What the kernel says of this process itself is left out.
  [[nodiscard]] std::vector<signalfd_siginfo> take() const {
    std::vector<signalfd_siginfo> signals;
    for (signalfd_siginfo next{}; ::read(queue_.get(), &next, sizeof next) > 0;) {
      const bool is_ours =
          next.ssi_code > 0 && (next.ssi_signo == SIGCHLD || next.ssi_signo == SIGXCPU);
      if (!is_ours && std::cmp_not_equal(next.ssi_pid, ::getpid())) signals.push_back(next);
    }
    return signals;
  }

  void restore() const noexcept {
    (void)std::signal(SIGCHLD, on_child_);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

  /// Makes `restore` leave those blocked that could only have been meant for the job.
  void keep_most() noexcept {
    for (int signal = 1; signal < NSIG; ++signal) {
      if (std::ranges::count(kEndingSignals, signal) == 0 && signal != SIGPIPE &&
          signal != SIGTSTP) {
        sigaddset(&mask_, signal);
      }
    }
  }

 private:
  Fd queue_;
  sigset_t mask_{};
  void (*on_child_)(int) = SIG_DFL;
};

class StandIn {
 public:
  explicit StandIn(const Launch& launch)
      : launch_(launch),
        out_(launch.inherit_output ? Pipe() : Pipe::open()),
        err_(launch.inherit_output ? Pipe() : Pipe::open()) {
    start();
  }

  Outcome wait() {
    for (bool ended = false; !ended;) {
      std::array<pollfd, 4> ready{{{out_.read_end.get(), POLLIN, 0},
                                   {err_.read_end.get(), POLLIN, 0},
                                   {signals_.descriptor(), POLLIN, 0},
                                   {listener_->descriptor(), POLLIN, 0}}};
      ::poll(ready.data(), ready.size(), -1);
      if (ready[2].revents != 0 || ready[3].revents != 0) relay(ready[3].revents != 0);
      ended = reap();
      if (!out_.drain(outcome_.out) && ready[0].revents != 0) out_.read_end = Fd();
      if (!err_.drain(outcome_.err) && ready[1].revents != 0) err_.read_end = Fd();
    }
    finish();
    return std::move(outcome_);
  }

  void keep_most_signals_blocked() noexcept { signals_.keep_most(); }

 private:
  /// The job waits until the listener is there, or it could get a signal that the listener missed.
  void start() {
    Line gate = Line::open();
    const pid_t self = ::getpid();
    job_ = ::fork();
    if (job_ < 0) throw Error(errno, "start a process");
    if (job_ == 0) be_the_job(self, gate.far_end);
    gate.far_end = Fd();
    out_.write_end = Fd();
    err_.write_end = Fd();
    listener_.emplace(job_, launch_.words);
    relay(false);
    if (launch_.inspect) launch_.inspect(job_);

    ::send(gate.near_end.get(), "", 1, MSG_NOSIGNAL);
    gate_ = std::move(gate.near_end);
  }

  [[noreturn]] void be_the_job(pid_t parent, const Fd& gate) const noexcept {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    char go = 0;
    if (::getppid() != parent || ::recv(gate.get(), &go, 1, 0) != 1) ::_exit(1);
    redirect(launch_, out_, err_);
    int error = ENOMEM;
    try {
      Launch launch = launch_;
      // By these, systemd says which process its sockets and its watchdog are for.
      for (const char* name : {"LISTEN_PID", "WATCHDOG_PID"}) {
        if (variable(name) != std::to_string(parent)) continue;
        launch.environment.push_back(fmt::format("{}={}", name, ::getpid()));
      }
      if (launch.before_exec) launch.before_exec();
      signals_.restore();
      become(launch);
    } catch (const Error& refusal) {
      error = refusal.code().value();
    }
    ::send(gate.get(), &error, sizeof error, MSG_NOSIGNAL);
    ::_exit(1);
  }

  /// The listener is asked after each look at our own signals, so it has got whatever was sent with
  /// them. The last look finds none, so we have got whatever was sent with the listener's.
  void relay(bool listener_has_news) {
    std::vector<signalfd_siginfo> own = signals_.take();
    if (own.empty() && !listener_has_news) return;
    sleep_for(kSenderPace);
    std::vector<int> heard;
    do {
      std::ranges::copy(listener_->take_signals(), std::back_inserter(heard));
      for (const signalfd_siginfo& signal : own) {
        const auto twin = std::ranges::find(heard, static_cast<int>(signal.ssi_signo));
        pass_on(signal, twin != heard.end());
        // Of any other kind, two may have become one on their way to the listener.
        if (twin != heard.end() && *twin >= SIGRTMIN) heard.erase(twin);
      }
      own = signals_.take();
    } while (!own.empty());
  }

  void pass_on(const signalfd_siginfo& signal, bool heard) {
    const auto number = static_cast<int>(signal.ssi_signo);
    const auto sender = static_cast<pid_t>(signal.ssi_pid);
    if (sender != 0 && sender == listener_->pid()) return;
    outcome_.interrupted = outcome_.interrupted || ends_by_default(number);
    // A stop that we passed on may have arrived after the SIGCONT that the job got by itself.
    if (number == SIGCONT && std::exchange(passed_stop_, false)) heard = false;

    if (heard) {
      // A job that has made a group of its own would have been the leader of ours.
      if (::getpgid(job_) == job_) ::kill(-job_, number);
    } else if (sender == job_ && std::ranges::count(kEndingSignals, number) == 0) {
      if (::getppid() != 0) ::kill(::getppid(), number);  // Such as "I am ready".
    } else if (signal.ssi_code == SI_QUEUE) {
      ::sigqueue(job_, number, {.sival_ptr = reinterpret_cast<void*>(signal.ssi_ptr)});
    } else {
      passed_stop_ = passed_stop_ || stops(number);
      ::kill(job_, number);
    }
  }

  /// Returns whether the job has ended. Children of other threads are theirs to wait for.
  bool reap() {
    bool ended = false;
    for (;;) {
      siginfo_t change{};
      ::waitid(P_ALL, 0, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WNOTHREAD);
      const pid_t child = change.si_pid;
      if (child == 0) return ended;
      const int kind = change.si_code == CLD_STOPPED ? WSTOPPED : WEXITED;
      if (child == job_ && kind == WEXITED && launch_.inspect) launch_.inspect(job_);
      change = {};
      ::waitid(P_PID, child, &change, kind | WNOHANG);
      if (change.si_pid == 0) continue;
      if (change.si_code == CLD_STOPPED) {
        if (change.si_pid == job_) stop_too(change.si_status);
      } else if (change.si_pid == job_) {
        note_end(change, outcome_);
        ended = true;
      } else if (change.si_pid == listener_->pid()) {
        listener_->forget();
      }
    }
  }

  void stop_too(int signal) const {
    listener_->announce_stop();
    // Stopping would discard a SIGCONT that has yet to be passed on.
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGCONT) == 0) suffer(signal);
  }

  void finish() {
    listener_.reset();
    collect_late_output(out_, err_, outcome_);
    for (const signalfd_siginfo& late : signals_.take()) {
      if (ends_by_default(static_cast<int>(late.ssi_signo))) outcome_.interrupted = true;
    }
    if (int error = 0; ::recv(gate_.get(), &error, sizeof error, MSG_DONTWAIT) > 0) {
      throw Error(error, "run", launch_.words.at(0));
    }
  }

  const Launch& launch_;
  Pipe out_;
  Pipe err_;
  HeldSignals signals_;
  pid_t job_ = 0;
  /// Lets the job start, and brings back the errno if it cannot.
  Fd gate_;
  std::optional<SignalListener> listener_;
  bool passed_stop_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome stand_in(const Launch& launch) { return StandIn(launch).wait(); }

Outcome hand_over(const Launch& launch) {
  std::optional<StandIn> started;
  if (!attempt([&] { started.emplace(launch); })) become(launch);
  if (launch.inherit_output) release_inherited_descriptors();
  Outcome outcome = started->wait();
  started->keep_most_signals_blocked();
  if (launch.inherit_output) settle_on(outcome);
  return outcome;
}

void become(const Launch& launch) {
  const std::string& program = launch.words.at(0);
  ::execvpe(program.c_str(), arguments_of(launch).data(), environment_of(launch).data());
  throw Error(errno, "run", program);
}

void die_by(int signal) {
  // Unlike a limit of 0, this also holds where cores go to a program.
  ::prctl(PR_SET_DUMPABLE, 0);
  suffer(signal);
  _exit(kSignalStatus + signal);  // PID 1 cannot signal itself.
}

}  // namespace hotstart::os
