#include <csignal>
#include <ctime>

#include "core/cache/uploads.hpp"
#include "interpreter.hpp"
#include "module.hpp"

// The native half of hotstart/_workers.py.

namespace hotstart::python {
namespace {

// Inductor kills a worker that outlives SIGTERM by ten seconds.
constexpr int kMillisecondsAfterSigterm = 5000;

// A handler in Python would not run while the worker is stuck in native code, and so would keep it
// alive for ever. The threads that upload never receive signals.
extern "C" void end_after_uploads(int number) {
  const timespec millisecond{.tv_sec = 0, .tv_nsec = 1'000'000};
  for (int i = 0; i < kMillisecondsAfterSigterm && !detail::Uploads::none_left(); ++i) {
    nanosleep(&millisecond, nullptr);  // NOLINT(bugprone-signal-handler): safe on Linux.
  }
  static_cast<void>(std::raise(number));
}

void defer_sigterm_for_uploads() {
  struct sigaction action{};
  if (sigaction(SIGTERM, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = end_after_uploads;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

void bind_workers(nb::module_& module) {
  module.def("finish_uploads", [] { without_gil([] { detail::Uploads::finish_all(); }); });
  module.def("defer_sigterm_for_uploads", defer_sigterm_for_uploads);
}

}  // namespace hotstart::python
