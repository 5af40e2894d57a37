#include "toolchain/tracer/notices.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/user.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "toolchain/inputs.hpp"

namespace hotstart::toolchain {
namespace {

// Older headers lack SECCOMP_IOCTL_NOTIF_SET_FLAGS and SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP.
constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
constexpr unsigned long kWakeOnThisCore = 1;

#ifdef __x86_64__
constexpr bool kCanRestart = true;
#else
constexpr bool kCanRestart = false;
#endif

/// One byte, with room for one descriptor.
struct Letter {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{nullptr, 0, &part, 1, room.data(), room.size(), 0};
};

os::Fd receive_descriptor(int line) {
  Letter letter;
  if (::recvmsg(line, &letter.message, 0) != 1 || CMSG_FIRSTHDR(&letter.message) == nullptr) {
    return {};
  }
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&letter.message)), sizeof descriptor);
  return os::Fd(descriptor);
}

}  // namespace

bool send_notices(int descriptor, const os::Fd& line) noexcept {
  const os::Fd own(descriptor);
  if (!kCanRestart || ::ioctl(descriptor, kSetFlags, kWakeOnThisCore) != 0) return false;
  if (!line) return true;
  Letter letter;
  cmsghdr* const header = CMSG_FIRSTHDR(&letter.message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  return ::sendmsg(line.get(), &letter.message, MSG_NOSIGNAL) == 1;
}

void restart_noticed_call([[maybe_unused]] pid_t thread) {
#ifdef __x86_64__
  // The kernel's ERESTARTSYS and ERESTARTNOINTR, which only a tracer sees.
  constexpr auto kUnlessHandled = static_cast<std::uint64_t>(-512);
  constexpr auto kAlways = static_cast<std::uint64_t>(-513);
  user_regs_struct registers{};
  if (::ptrace(PTRACE_GETREGS, thread, 0, &registers) != 0 || registers.rax != kUnlessHandled)
    return;
  const Call call = call_numbered(AUDIT_ARCH_X86_64, registers.orig_rax);
  if (call.kind == Call::Kind::open) {
    // The opening of a pipe or a device waits, and a signal may be meant to end that.
    const Tracee tracee{thread};
    const bool has_directory = call.directory != Call::kNone;
    const std::string base =
        tracee.path_of(has_directory ? static_cast<int>(registers.rdi) : AT_FDCWD);
    const auto file =
        peek(path_in(base, tracee.text_at(has_directory ? registers.rsi : registers.rdi)));
    if (file && !file->is_file() && !file->is_directory()) return;
  } else if (call.kind != Call::Kind::look && call.kind != Call::Kind::look_at_link) {
    return;
  }
  registers.rax = kAlways;
  ::ptrace(PTRACE_SETREGS, thread, 0, &registers);
#endif
}

Notices::Notices(const os::Fd& line) : source_(line.get()) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGCHLD);
  stops_ = os::Fd(::signalfd(-1, &only, SFD_NONBLOCK));
  if (!stops_) throw os::Error(errno, "wait for a traced process");
}

bool Notices::serve(const Handler& handle) {
  std::array<pollfd, 2> ready{{{stops_.get(), POLLIN, 0}, {source_, POLLIN, 0}}};
  if (::poll(ready.data(), ready.size(), -1) < 0) return true;
  if (signalfd_siginfo signal{}; ready[0].revents != 0) {
    return ::read(stops_.get(), &signal, sizeof signal) > 0;
  }
  if (!notices_) {
    notices_ = receive_descriptor(source_);
    source_ = notices_.get();
  } else if ((ready[1].revents & POLLIN) == 0) {
    source_ = -1;
  } else if (seccomp_notif notice{}; ::ioctl(source_, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) {
    Interpreter::Request request{notice.data.arch, static_cast<std::uint64_t>(notice.data.nr)};
    std::ranges::copy(notice.data.args, request.arguments.begin());
    handle(static_cast<pid_t>(notice.pid), request);
    seccomp_notif_resp answer{notice.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::ioctl(source_, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return false;
}

}  // namespace hotstart::toolchain
