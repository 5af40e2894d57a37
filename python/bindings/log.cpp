#include "hotstart/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <string>
#include <string_view>

#include "base/os/clock.hpp"
#include "base/os/fork.hpp"
#include "base/os/identity.hpp"
#include "core/cache/uploads.hpp"
#include "insight/sinks/progress.hpp"
#include "insight/sinks/run_log.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "text.hpp"

// Messages go to logging.getLogger("hotstart"). A thread that asks for the GIL during shutdown
// never comes back, and the library may be about to join that thread. So an exit hook closes a
// gate to all threads but its own, and waits for those that are inside.

namespace hotstart::python {
namespace {

using namespace std::chrono_literals;

// A handler that blocks must not hold up the exit for long.
constexpr os::Duration kLongestWaitAtExit = 2s;

std::atomic<int> threads_inside{0};
std::atomic<unsigned long> closed_by{0};
thread_local bool inside = false;

int python_level(LogLevel level) {
  static_assert(static_cast<int>(LogLevel::debug) == 0 && static_cast<int>(LogLevel::error) == 3);
  return 10 * (static_cast<int>(level) + 1);
}

int raise_again(void* exception) {
  const nb::object value = nb::steal(static_cast<PyObject*>(exception));
  PyErr_SetObject(value.type().ptr(), value.ptr());
  return -1;
}

// A signal's handler can run in the midst of `logging`. What it raises is meant for the program.
void pass_on_error() {
  nb::python_error error;
  if (!error.matches(PyExc_Exception) && os::thread_id() == getpid()) {
    if (Py_AddPendingCall(raise_again, error.value().inc_ref().ptr()) == 0) return;
    error.value().dec_ref();
  }
  error.discard_as_unraisable("the logger 'hotstart'");
}

// Owns no reference across a call, since the thread may be ended inside any of them.
bool call_logger(LogLevel level, std::string_view message) {
  PyObject* const logging = PyImport_ImportModule("logging");
  if (logging == nullptr) return false;
  PyObject* const logger = PyObject_CallMethod(logging, "getLogger", "s", "hotstart");
  Py_DECREF(logging);
  if (logger == nullptr) return false;
  PyObject* result = PyObject_CallMethod(logger, "hasHandlers", nullptr);
  if (result != nullptr) {
    // Without handlers, `logging` prints the bare message, which would not say who speaks.
    const char* const format = result == Py_False ? "hotstart: %s" : "%s";
    Py_DECREF(result);
    PyObject* const text =
        PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace");
    result = PyObject_CallMethod(logger, "log", "isN", python_level(level), format, text);
  }
  Py_DECREF(logger);
  Py_XDECREF(result);
  return result != nullptr;
}

bool write_to_stderr(std::string_view line) {
  PyObject* const stream = PySys_GetObject("stderr");
  if (stream == nullptr || stream == Py_None) return true;
  const std::string text = "hotstart: " + std::string(line) + '\n';
  PyObject* const result = PyObject_CallMethod(stream, "write", "s", text.c_str());
  Py_XDECREF(result);
  PyErr_Clear();  // Nobody asked for the line, so nobody needs to hear that it was lost.
  return true;
}

/// `call` has the GIL, and returns false if it has left an error.
template <class F>
void through_gate(F call) {
  if (inside) return;  // A handler that uses a cache would recurse without end.
  inside = true;
  ++threads_inside;
  const unsigned long closer = closed_by;
  if ((closer == 0 || closer == PyThread_get_thread_ident()) && Py_IsInitialized() != 0) {
    const HeldGil gil;
    const nb::error_scope pending;
    if (!or_park(call)) pass_on_error();
  }
  --threads_inside;
  inside = false;
}

/// Whether a person is watching. Of a job's ranks on one host, the first speaks for all.
bool has_audience() {
  const bool is_notebook = os::environment("JPY_PARENT_PID") ||
                           PyDict_GetItemString(PyImport_GetModuleDict(), "ipykernel") != nullptr;
  return (is_notebook || isatty(STDERR_FILENO) != 0) &&
         os::environment("LOCAL_RANK").value_or("0") == "0";
}

// Before the gate closes, so that a failure can still be told. Ctrl-C ends the wait.
void finish_uploads() {
  std::exception_ptr interruption;
  without_gil([&] {
    detail::Uploads::finish_all([&] {
      try {
        check_signals();
      } catch (const nb::python_error&) {
        interruption = std::current_exception();
      }
      return !interruption;
    });
  });
  if (interruption) std::rethrow_exception(interruption);
}

void close_gate() {
  closed_by = PyThread_get_thread_ident();
  const ReleasedGil released;
  const os::Duration deadline = os::monotonic_now() + kLongestWaitAtExit;
  while (threads_inside > 0 && os::monotonic_now() < deadline) os::sleep_for(1ms);
}

}  // namespace

void bind_log(nb::module_& module) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(close_gate));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(finish_uploads));
  os::on_fork_child([]() noexcept { threads_inside = inside ? 1 : 0; });
  set_log_sink([](LogLevel level, std::string_view message) {
    through_gate([&] { return call_logger(level, message); });
  });
  if (has_audience()) {
    sinks::set_progress_writer(
        [](std::string_view line) { through_gate([&] { return write_to_stderr(line); }); });
  }
  module.def("add_span", [](const nb::str& kind, const nb::str& name, double seconds) {
    const auto number =
        std::ranges::find(sinks::kEventNames, encode(kind, kExact)) - sinks::kEventNames.begin();
    const std::chrono::duration<double> time(seconds);
    sinks::add_to_run(sinks::ending_now(static_cast<sinks::RunEvent::Kind>(number),
                                        encode(name, kShown),
                                        std::chrono::duration_cast<os::Duration>(time)));
  });
}

}  // namespace hotstart::python
