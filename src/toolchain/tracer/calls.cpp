#include "toolchain/tracer/calls.hpp"

#include <fcntl.h>
#include <seccomp.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <string_view>

#include "base/os/file.hpp"
#include "toolchain/tracer/notices.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {
namespace {

struct Row {
  std::string_view names;
  Call call;
};

using K = Call::Kind;
constexpr int kNo = Call::kNone;

constexpr std::array kRows{
    // These stay within the process tree, or tell only of time, chance and resources.
    Row{"brk munmap mremap mprotect madvise msync mincore mlock munlock mlockall munlockall "
        "membarrier mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect "
        "memfd_create "
        "clone clone3 fork vfork exit exit_group wait4 waitid arch_prctl set_tid_address "
        "set_robust_list get_robust_list rseq futex futex_waitv personality restart_syscall "
        "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler "
        "sched_setscheduler sched_get_priority_min sched_get_priority_max getpriority setpriority "
        "getcpu getrlimit setrlimit prlimit64 getrusage times sysinfo umask getcwd fchdir "
        "getpid getppid gettid getpgrp getpgid setpgid getsid setsid capget "
        "getuid geteuid getgid getegid getresuid getresgid getgroups setresuid setresgid "
        "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending rt_sigtimedwait "
        "sigaltstack signalfd signalfd4 pause alarm getitimer setitimer timer_create "
        "timer_settime timer_gettime timer_delete timerfd_create timerfd_settime "
        "nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time getrandom "
        "close close_range dup dup2 dup3 pipe pipe2 socketpair eventfd eventfd2 pidfd_open "
        "fcntl flock ioctl lseek fstat fstatfs fgetxattr flistxattr fsync fdatasync fadvise64 "
        "readahead sync_file_range poll ppoll select pselect6 epoll_create epoll_create1 "
        "epoll_ctl epoll_wait epoll_pwait getsockname getpeername getsockopt setsockopt shutdown",
        {K::harmless}},
    Row{"read readv pread64 preadv preadv2 recvfrom recvmsg write writev pwrite64 pwritev pwritev2 "
        "sendto sendmsg ftruncate fallocate vmsplice",
        {K::transfer, 0}},
    Row{"sendfile tee", {K::transfer, 0, 1}},
    Row{"splice copy_file_range", {K::transfer, 0, 2}},
    Row{"mmap", {K::transfer, 4}},
    Row{"creat", {K::open, kNo, 0}},
    Row{"open", {K::open, kNo, 0, 1}},
    Row{"openat", {K::open, 0, 1, 2}},
    Row{"openat2", {K::open_how, 0, 1, 2}},
    Row{"stat access statfs getxattr listxattr", {K::look, kNo, 0}},
    Row{"faccessat", {K::look, 0, 1}},
    Row{"statx", {K::look, 0, 1, 2}},
    Row{"newfstatat faccessat2", {K::look, 0, 1, 3}},
    Row{"lstat readlink lgetxattr llistxattr", {K::look_at_link, kNo, 0}},
    Row{"readlinkat", {K::look_at_link, 0, 1}},
    Row{"chdir", {K::enter, kNo, 0}},
    Row{"getdents getdents64", {K::list, 0}},
    Row{"execve", {K::execute, kNo, 0}},
    Row{"execveat", {K::execute, 0, 1, 4}},
    Row{"mkdir mknod", {K::create, kNo, 0}},
    Row{"mkdirat mknodat", {K::create, 0, 1}},
    Row{"symlink", {K::create, kNo, 1}},
    Row{"symlinkat", {K::create, 1, 2}},
    Row{"unlink rmdir", {K::remove, kNo, 0}},
    Row{"unlinkat", {K::remove, 0, 1}},
    Row{"rename", {K::rename, kNo, 0}},
    Row{"renameat", {K::rename, 0, 1}},
    Row{"renameat2", {K::rename, 0, 1, 4}},
    Row{"link", {K::link, kNo, 0}},
    Row{"linkat", {K::link, 0, 1}},
    Row{"truncate chmod chown utime utimes setxattr removexattr", {K::update, kNo, 0}},
    Row{"fchmod fchown fsetxattr fremovexattr", {K::update, 0}},
    Row{"fchmodat futimesat", {K::update, 0, 1}},
    Row{"utimensat fchmodat2", {K::update, 0, 1, 3}},
    Row{"fchownat", {K::update, 0, 1, 4}},
    Row{"lchown lsetxattr lremovexattr", {K::update_link, kNo, 0}},
    Row{"socket", {K::socket}},
    Row{"connect", {K::connect}},
    Row{"kill tkill tgkill rt_sigqueueinfo", {K::signal}},
    Row{"uname", {K::host_name}},
    Row{"prctl", {K::control}},
    Row{"ptrace", {K::trace}},
};

/// An architecture has only some of the names.
const std::map<int, Call>& calls() {
  static const auto* const known = [] {
    auto* const numbered = new std::map<int, Call>;
    for (const Row& row : kRows) {
      for (const std::string& name : split(row.names, " ")) {
        const int number = seccomp_syscall_resolve_name(name.c_str());
        if (number >= 0) numbered->emplace(number, row.call);
      }
    }
    return numbered;
  }();
  return *known;
}

}  // namespace

Call call_numbered(std::uint32_t architecture, std::uint64_t number) {
  const auto found = calls().find(static_cast<int>(number));
  return architecture == seccomp_arch_native() && found != calls().end() ? found->second : Call{};
}

std::string name_of_call(std::uint32_t architecture, std::uint64_t number) {
  const std::unique_ptr<char, void (*)(void*)> name(
      seccomp_syscall_resolve_num_arch(architecture, static_cast<int>(number)), std::free);
  return name ? name.get() : std::to_string(number);
}

Filter::Filter(bool has_notices)
    : has_notices_(has_notices), context_(seccomp_init(SCMP_ACT_TRACE(0)), seccomp_release) {
  void* const context = context_.get();
  if (context == nullptr) throw os::Error(ENOSYS, "make a seccomp filter");
  // A rule that is refused only has more calls stop.
  seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_TRACE(0));
  seccomp_attr_set(context, SCMP_FLTATR_CTL_SSB, 1);  // Or older kernels slow down speculation.
  for (const auto& [number, call] : calls()) {
    // With a mask, it is for the calls whose flags have those of `bits` in it.
    const auto add = [&, called = number, flags = call.flags](std::uint32_t action, int mask = 0,
                                                              int bits = 0) {
      const scmp_arg_cmp test{static_cast<unsigned>(flags), SCMP_CMP_MASKED_EQ,
                              static_cast<unsigned>(mask), static_cast<unsigned>(bits)};
      seccomp_rule_add_array(context, action, called, mask != 0 ? 1 : 0, &test);
    };
    const bool has_flags = call.flags != kNo;
    if (call.kind == K::harmless || call.kind == K::transfer) add(SCMP_ACT_ALLOW);
    // It is how glibc spells fstat.
    if (call.kind == K::look && has_flags) add(SCMP_ACT_ALLOW, AT_EMPTY_PATH, AT_EMPTY_PATH);
    if (!has_notices) continue;
    if (call.kind == K::look || call.kind == K::look_at_link) {
      add(SCMP_ACT_NOTIFY, has_flags ? AT_EMPTY_PATH : 0);
    }
    if (call.kind == K::open && has_flags) {
      add(SCMP_ACT_NOTIFY, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
    }
  }
}

bool Filter::apply(const os::Fd& line) const noexcept {
  // libseccomp loses the notices' descriptor if that is 0.
  const os::Fd lowest(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  return seccomp_load(context_.get()) == 0 &&
         (!has_notices_ || send_notices(seccomp_notify_fd(context_.get()), line));
}

}  // namespace hotstart::toolchain
