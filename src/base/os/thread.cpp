#include "base/os/thread.hpp"

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/os/file.hpp"
#include "base/os/interceptor.hpp"

namespace hotstart::os {
namespace {

/// A new thread inherits its creator's mask, so blocking there leaves no window.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

void start_thread(std::function<void()> body) {
  int error = injected_error(Call::thread);
  try {
    if (error == 0) std::thread(std::move(body)).detach();
  } catch (const std::system_error& refusal) {
    error = refusal.code().value();
  }
  if (error != 0) throw Error(error, "start a thread");
}

void start_quiet_thread(std::function<void()> body) {
  const BlockedSignals blocked;
  start_thread(std::move(body));
}

}  // namespace hotstart::os
