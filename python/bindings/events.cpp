// Tells one Python function what the interpreter does, for hotstart._observer.events.
//
// It is native for what only C can do: an audit hook and a profiler that cost little, and a look at
// the arguments of a built-in function that leaves it the same object. The GIL guards all of it.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "interpreter.hpp"
#include "module.hpp"
#include "text.hpp"

namespace hotstart::python {
namespace {

/// A built-in function while it is watched.
struct Diversion {
  PyMethodDef* own_definition;
  vectorcallfunc own_call;
  PyMethodDef definition;
};

struct State {
  nb::object handler;
  std::set<std::string, std::less<>> audited;
  std::set<std::string, std::less<>> methods;
  std::map<PyObject*, Diversion> diversions;
  /// The code whose further calls on that thread are of no interest.
  std::map<std::pair<std::uint64_t, PyObject*>, nb::object> settled;
  /// The program's own, which go on getting their events. Both are by the thread's id.
  std::map<std::uint64_t, Py_tracefunc> profilers;
  bool has_hook = false;
  bool follows_all_threads = false;
  bool is_setting_profiler = false;
};

State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local bool is_handling = false;

bool is_listening() { return !is_handling && state().handler.is_valid(); }

/// The truth of the handler's answer, or -1 with its exception set. What it does is no event.
int notify(const char* event, PyObject* arguments) {
  if (!is_listening()) return 0;
  PyObject* const handler = Py_NewRef(state().handler.ptr());
  is_handling = true;
  PyObject* const answer = PyObject_CallFunction(handler, "sO", event, arguments);
  is_handling = false;
  const int truth = answer == nullptr ? -1 : static_cast<int>(answer == Py_True);
  Py_XDECREF(answer);
  Py_DECREF(handler);
  return truth;
}

int on_audit(const char* event, PyObject* arguments, void* /*unused*/) {
  state().has_hook = true;
  if (!is_listening() || state().is_setting_profiler) return 0;
  return state().audited.contains(std::string_view(event)) && notify(event, arguments) < 0 ? -1 : 0;
}

PyObject* on_builtin(PyObject* function, PyObject* const* arguments, std::size_t flagged_count,
                     PyObject* keywords) {
  const Diversion& diversion = state().diversions.at(function);
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  PyObject* const all = PyTuple_New(count + (keywords != nullptr ? PyTuple_Size(keywords) : 0));
  if (all == nullptr) return nullptr;
  for (Py_ssize_t i = 0; i < PyTuple_Size(all); ++i) {
    PyTuple_SetItem(all, i, Py_NewRef(arguments[i]));
  }
  PyObject* const call = Py_BuildValue("NO", all, keywords != nullptr ? keywords : Py_None);
  const bool has_failed = call == nullptr || notify(diversion.definition.ml_name, call) < 0;
  Py_XDECREF(call);
  return has_failed ? nullptr : diversion.own_call(function, arguments, flagged_count, keywords);
}

void divert(PyObject* function, bool is_on) {
  auto* const builtin = reinterpret_cast<PyCFunctionObject*>(function);
  const Diversion as_it_is{builtin->m_ml, builtin->vectorcall, *builtin->m_ml};
  const auto [found, is_new] = state().diversions.try_emplace(function, as_it_is);
  if (is_new) Py_INCREF(function);
  Diversion& diversion = found->second;
  // The interpreter bypasses `vectorcall` only for flags that it knows. This one means nothing.
  diversion.definition.ml_flags |= METH_COEXIST;
  builtin->m_ml = is_on ? &diversion.definition : diversion.own_definition;
  builtin->vectorcall = is_on ? on_builtin : diversion.own_call;
}

void follow_calls(bool of_all_threads);

int on_call(PyFrameObject* frame) {
  auto* const code = reinterpret_cast<PyObject*>(PyFrame_GetCode(frame));
  Py_DECREF(code);  // The frame holds it.
  const std::pair place(PyThreadState_Get()->id, code);
  if (state().settled.contains(place)) return 0;
  const int answer = notify("call", Py_None);
  if (answer > 0) state().settled.emplace(place, nb::borrow(code));
  return answer < 0 ? -1 : 0;
}

int on_profile(PyObject* object, PyFrameObject* frame, int what, PyObject* argument) {
  if (is_handling) return 0;
  const auto own = state().profilers.find(PyThreadState_Get()->id);
  if (own != state().profilers.end() && own->second(object, frame, what, argument) != 0) return -1;
  if (what == PyTrace_CALL) return on_call(frame);
  if ((what != PyTrace_C_CALL && what != PyTrace_C_RETURN) || !PyCFunction_Check(argument))
    return 0;
  const std::string_view name = reinterpret_cast<PyCFunctionObject*>(argument)->m_ml->ml_name;
  if (what == PyTrace_C_CALL) {
    return state().methods.contains(name) && notify("method", argument) < 0 ? -1 : 0;
  }
  if (name == "start_new_thread" || name == "start_joinable_thread") {
    if (state().follows_all_threads) follow_calls(true);  // The new one has yet to get the GIL.
  }
  return 0;
}

template <class F>
void for_each_thread(F visit) {
  PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get());
  for (; thread != nullptr; thread = PyThreadState_Next(thread)) visit(thread);
}

/// For a thread that has no profiler but ours.
void set_profiler(PyThreadState* thread, Py_tracefunc profiler) {
  state().is_setting_profiler = true;
#if PY_VERSION_HEX >= 0x030d0000
  if (thread == PyThreadState_Get()) {
    PyEval_SetProfile(profiler, nullptr);
  } else {
    bool are_all_ours = true;
    for_each_thread([&](PyThreadState* each) { are_all_ours &= each->c_profileobj == nullptr; });
    if (are_all_ours) PyEval_SetProfileAllThreads(profiler, nullptr);
  }
#else
  if (_PyEval_SetProfile(thread, profiler, nullptr) < 0) PyErr_Clear();
#endif
  state().is_setting_profiler = false;
}

void follow_calls(bool of_all_threads) {
  state().follows_all_threads |= of_all_threads;
  state().settled.clear();
  for_each_thread([&](PyThreadState* thread) {
    if (thread->c_profilefunc == on_profile) return;
    if (!of_all_threads && thread != PyThreadState_Get()) return;
    state().profilers.erase(thread->id);
    if (thread->c_profilefunc == nullptr) return set_profiler(thread, on_profile);
    state().profilers[thread->id] = std::exchange(thread->c_profilefunc, on_profile);
  });
}

void stop_following_calls() {
  for_each_thread([](PyThreadState* thread) {
    if (thread->c_profilefunc != on_profile) return;
    const auto own = state().profilers.extract(thread->id);
    if (!own) return set_profiler(thread, nullptr);
    thread->c_profilefunc = own.mapped();
  });
  state().follows_all_threads = false;
  state().settled.clear();
}

/// Whether the threads that were asked for are followed.
bool start_following_calls(bool of_all_threads) {
  follow_calls(of_all_threads);
  bool works = PyThreadState_Get()->c_profilefunc == on_profile;
  for_each_thread([&](PyThreadState* thread) {
    works &= !of_all_threads || thread->c_profilefunc == on_profile;
  });
  return works;
}

void listen(nb::handle handler, nb::handle audited, nb::handle methods, nb::handle builtins) {
  // Another hook can refuse ours in silence, so only an event shows that it is there.
  if (!state().has_hook &&
      (PySys_AddAuditHook(on_audit, nullptr) < 0 || PySys_Audit("hotstart.observe", nullptr) < 0)) {
    throw nb::python_error();
  }
  if (!state().has_hook) throw nb::value_error("another audit hook refuses ours");
  for (const nb::handle name : audited) state().audited.insert(encode(name, kExact));
  for (const nb::handle name : methods) state().methods.insert(encode(name, kExact));
  for (const nb::handle each : builtins) {
    if (!PyCFunction_Check(each.ptr())) throw nb::type_error("not a built-in function");
    divert(each.ptr(), true);
  }
  state().handler = nb::borrow(handler);
}

void stop_listening() {
  for (const auto& [function, diversion] : state().diversions) divert(function, false);
  state().handler.reset();
}

nb::object quietly(nb::handle function) {
  const bool was_handling = std::exchange(is_handling, true);
  PyObject* const result = or_park([&] { return PyObject_CallNoArgs(function.ptr()); });
  is_handling = was_handling;
  return checked([&] { return result; });
}

}  // namespace

void bind_events(nb::module_& module) {
  module.def("listen", listen);
  module.def("stop_listening", stop_listening);
  module.def("follow_calls", start_following_calls);
  module.def("stop_following_calls", stop_following_calls);
  module.def("quietly", quietly);
  module.def("notify", [](const char* event, const nb::tuple& arguments) {
    if (or_park([&] { return notify(event, arguments.ptr()); }) < 0) throw nb::python_error();
  });
}

}  // namespace hotstart::python
