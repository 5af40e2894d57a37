#include "interpreter.hpp"

#include <unistd.h>

namespace hotstart::python {

void park_thread() noexcept {
  for (;;) pause();
}

ReleasedGil::~ReleasedGil() {
  or_park([this] { PyEval_RestoreThread(state_); });
}

HeldGil::HeldGil() noexcept : state_(or_park(PyGILState_Ensure)) {}

void check_signals() {
  const HeldGil gil;
  // A pending call raises what a signal's handler raised during a log message.
  if (or_park(PyErr_CheckSignals) != 0 || or_park(Py_MakePendingCalls) != 0)
    throw nanobind::python_error();
}

}  // namespace hotstart::python
