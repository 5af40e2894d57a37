#include "toolchain/tracer/tree.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <map>
#include <optional>

#include "toolchain/tracer/interpreter.hpp"

namespace hotstart::toolchain {
namespace {

/// How long processes may outlive the command, as a filter of its output does.
constexpr timeval kTimeToEnd{.tv_sec = 0, .tv_usec = 200'000};
constexpr int kCallStop = SIGTRAP | 0x80;

/// The kernel's `ptrace_syscall_info`, which glibc has only since 2.31.
struct CallInfo {
  enum Stop : std::uint8_t { none, at_entry, at_exit, by_seccomp };
  struct Entry {
    std::uint64_t nr;
    std::array<std::uint64_t, 6> args;
  };
  struct Exit {
    std::int64_t rval;
    std::uint8_t is_error;
  };

  Stop op;
  std::uint32_t arch;
  std::array<std::uint64_t, 2> pointers;
  union {
    Entry entry;  ///< At a stop by seccomp too.
    Exit exit;
  };
};

std::optional<CallInfo> call_of(pid_t thread) {
  constexpr long kGetSyscallInfo = 0x420e;
  CallInfo info{};
  if (::syscall(SYS_ptrace, kGetSyscallInfo, thread, sizeof info, &info) <= 0) return std::nullopt;
  return info;
}

/// Has `waitpid` fail with EINTR, from kTimeToEnd on.
void start_alarm() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) {};
  ::sigaction(SIGALRM, &action, nullptr);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  const itimerval timer{kTimeToEnd, kTimeToEnd};
  ::setitimer(ITIMER_REAL, &timer, nullptr);
}

/// Calls come in bursts, and to wake an idle core takes longer than the gaps within one.
pid_t next_stop(int& status) {
  constexpr std::chrono::microseconds kLongestGap{40};
  for (const auto end = os::monotonic_now() + kLongestGap; os::monotonic_now() < end;) {
    if (const pid_t id = ::waitpid(-1, &status, __WALL | WNOHANG); id != 0) return id;
    ::sched_yield();
  }
  return ::waitpid(-1, &status, __WALL);
}

class Tree {
 public:
  Tree(pid_t root, bool is_filtered, std::optional<Notices> notices,
       const std::function<void(const Trace&)>& report)
      : root_(root), is_filtered_(is_filtered), notices_(std::move(notices)), report_(report) {}

  void follow(bool knows_input, const Effects::OnRead& on_read) {
    guarded([&] { interpreter_.emplace(is_filtered_, knows_input, on_read); });
    while (is_filtered_ || obstacle_.empty()) {
      int status = 0;
      const pid_t id = notices_ ? next_stop_or_notice(*notices_, status) : next_stop(status);
      if (id < 0 && errno != EINTR) break;
      if (id > 0) handle(id, status);
      if (!deadline_ || os::monotonic_now() < *deadline_) continue;
      if (obstacle_.empty()) obstacle_ = "it leaves a process behind";
      report();
    }
    report();
  }

 private:
  /// Zero if there is no stop yet.
  pid_t next_stop_or_notice(Notices& notices, int& status) {
    if (may_have_stop_) {
      const pid_t id = ::waitpid(-1, &status, __WALL | WNOHANG);
      may_have_stop_ = id != 0;
      return id;
    }
    may_have_stop_ = notices.serve([&](pid_t id, const Interpreter::Request& request) {
      if (obstacle_.empty()) guarded([&] { interpreter_.value().begin_call(member(id), request); });
    });
    return 0;
  }

  void handle(pid_t id, int status) {
    if (!WIFSTOPPED(status)) {
      threads_.erase(id);
      if (id != root_) return;
      deadline_ = os::monotonic_now() + std::chrono::microseconds(kTimeToEnd.tv_usec);
      return start_alarm();
    }
    if (is_doomed_) return static_cast<void>(::kill(id, SIGKILL));
    Interpreter::Thread& thread = member(id);
    const int event = status >> 16;
    int signal = 0;
    if (event == PTRACE_EVENT_SECCOMP || WSTOPSIG(status) == kCallStop) {
      guarded([&] { at_call(thread); });
    } else if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
      ::ptrace(PTRACE_LISTEN, id, 0, 0);  // It stays stopped, as it would without us.
      return;
    } else if (event == PTRACE_EVENT_EXEC) {
      if (obstacle_.empty()) guarded([&] { interpreter_.value().begin_program(thread); });
    } else if (event == 0) {
      signal = WSTOPSIG(status);
      if (notices_) os::attempt([&] { restart_noticed_call(id); });
    } else if (event != PTRACE_EVENT_STOP) {  // It has started a thread or a process.
      unsigned long child = 0;
      if (::ptrace(PTRACE_GETEVENTMSG, id, 0, &child) == 0) note_member(static_cast<pid_t>(child));
    }
    // A call that must not be traced waits until its tracer is gone.
    if (!obstacle_.empty() && !is_filtered_ && signal == 0) return;
    const bool awaits_result = obstacle_.empty() && !thread.changes.empty();
    ::ptrace(!is_filtered_ || awaits_result ? PTRACE_SYSCALL : PTRACE_CONT, id, 0, signal);
  }

  Interpreter::Thread& member(pid_t id) {
    const auto [found, is_new] = threads_.try_emplace(id, Interpreter::Thread{{id}});
    if (!is_new) return found->second;
    note_member(id);
    os::attempt([&] { Interpreter::identify(found->second); });
    return found->second;
  }

  void note_member(pid_t id) {
    if (interpreter_) interpreter_->note_member(id);
  }

  void at_call(Interpreter::Thread& thread) {
    const auto call = call_of(thread.tracee.id);
    if (!call) return;  // It was killed.
    // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): `op` says which member it has.
    if (call->op == CallInfo::at_exit) {
      if (obstacle_.empty()) interpreter_.value().end_call(thread, call->exit.is_error != 0);
      return;
    }
    Interpreter::Request request{call->arch, call->entry.nr, call->entry.args};
    // NOLINTEND(cppcoreguidelines-pro-type-union-access)
    if (obstacle_.empty()) return interpreter_.value().begin_call(thread, request);
    if (!deadline_) Interpreter::check_traceable(thread.tracee, request);
  }

  void guarded(const std::function<void()>& action) {
    try {
      action();
    } catch (const Untraceable& reason) {
      obstacle_ = reason.what();
      is_doomed_ = is_filtered_ && !deadline_;
      if (!is_doomed_) return;
      for (const auto& [id, thread] : threads_) ::kill(id, SIGKILL);
    } catch (const std::exception& reason) {
      obstacle_ = reason.what();
    }
  }

  void report() {
    if (std::exchange(has_reported_, true)) return;
    Trace trace;
    if (obstacle_.empty()) guarded([&] { trace = interpreter_.value().finish(); });
    trace.obstacle = obstacle_;
    trace.must_run_again = is_doomed_;
    trace.tracer_stays = is_filtered_ && !threads_.empty() && !is_doomed_ && !obstacle_.empty();
    report_(trace);
  }

  pid_t root_;
  bool is_filtered_;
  std::optional<Notices> notices_;
  bool may_have_stop_ = true;
  const std::function<void(const Trace&)>& report_;
  std::optional<Interpreter> interpreter_;
  std::map<pid_t, Interpreter::Thread> threads_;
  /// From the end of the root on.
  std::optional<os::Duration> deadline_;
  std::string obstacle_;
  bool has_reported_ = false;
  bool is_doomed_ = false;
};

}  // namespace

bool seize(pid_t process) noexcept {
  constexpr long kOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC |
                            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
  return ::ptrace(PTRACE_SEIZE, process, 0, kOptions) == 0 &&
         ::ptrace(PTRACE_INTERRUPT, process, 0, 0) == 0;
}

bool can_trace(const std::function<bool()>& apply_filter) noexcept {
  // A system may kill for what it forbids, so each thing is first tried by a process of no worth.
  const pid_t child = ::fork();
  if (child < 0) return false;
  if (child == 0) {
    if (::ptrace(PTRACE_TRACEME, 0, 0, 0) != 0) ::_exit(1);
    (void)::raise(SIGSTOP);
    ::_exit(apply_filter() ? 0 : 1);
  }
  int status = 0;
  if (::waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return false;
  const char known = 1;
  const Tracee tracee{child};
  bool works = false;
  os::attempt([&] {
    works = call_of(child) && tracee.path_of(AT_FDCWD).starts_with('/') &&
            !tracee.bytes_at(reinterpret_cast<std::uintptr_t>(&known), 1).empty();
  });
  if (!works || ::ptrace(PTRACE_DETACH, child, 0, 0) != 0) ::kill(child, SIGKILL);
  return ::waitpid(child, &status, 0) == child && status == 0;
}

void follow_tree(pid_t root, bool is_filtered, bool knows_input, std::optional<Notices> notices,
                 const Effects::OnRead& on_read, const std::function<void(const Trace&)>& report) {
  Tree(root, is_filtered, std::move(notices), report).follow(knows_input, on_read);
}

}  // namespace hotstart::toolchain
