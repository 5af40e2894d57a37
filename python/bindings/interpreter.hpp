#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <utility>

// Leaving and entering the interpreter.
//
// Before 3.14, CPython ends a daemon thread that asks for the GIL during shutdown with
// pthread_exit. That unwinds C++ frames, whose destructors then touch Python objects without the
// GIL, or abort the process. Everything here parks such a thread instead, as later versions do.

namespace hotstart::python {

[[noreturn]] void park_thread() noexcept;

/// Runs `call`, a plain call of the C API that may run Python code or take the GIL.
template <class F>
decltype(auto) or_park(F&& call) {
  try {
    return std::forward<F>(call)();
  } catch (const abi::__forced_unwind&) {
    park_thread();
  }
}

/// `or_park` for a call that returns a new reference, or null with an exception set.
template <class F>
nanobind::object checked(F&& call) {
  PyObject* const result = or_park(std::forward<F>(call));
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

/// Releases the GIL for a scope.
class ReleasedGil {
 public:
  ReleasedGil() noexcept : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

/// Returns what `call` does, having run it without the GIL.
template <class F>
auto without_gil(F&& call) {
  const ReleasedGil released;
  return std::forward<F>(call)();
}

/// Holds the GIL for a scope, on any thread, whether or not it held it before.
class HeldGil {
 public:
  HeldGil() noexcept;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// The `on_wait` of every wait, called with or without the GIL. Runs pending signal handlers, and
/// throws nanobind::python_error with what one raises, such as KeyboardInterrupt.
void check_signals();

}  // namespace hotstart::python
