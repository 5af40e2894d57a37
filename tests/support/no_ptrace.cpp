// Runs a command as a container does whose seccomp profile forbids tracing.

#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

int main(int /*count*/, char** words) {
  void* const filter = seccomp_init(SCMP_ACT_ALLOW);
  if (seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0, nullptr) != 0 ||
      seccomp_load(filter) != 0) {
    return 1;
  }
  setenv("TEST_UNTRACED", "1", 1);
  setenv("LSAN_OPTIONS", "detect_leaks=0", 1);  // LeakSanitizer traces its own process.
  execvp(words[1], words + 1);
  return 1;
}
