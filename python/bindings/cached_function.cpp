// The callable behind jit_cache and LRUCache. It is written against the C API, since a hit is
// cheaper than the dispatch of any binding library.

#include <nanobind/stl/string.h>
#include <structmember.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "identity.hpp"
#include "interpreter.hpp"
#include "memoizer.hpp"
#include "module.hpp"
#include "parameters.hpp"

namespace hotstart::python {
namespace {

struct CachedFunction {
  PyObject base;
  vectorcallfunc vectorcall;
  Memoizer* memoizer;
  PyObject* attributes;
  PyObject* weak_references;
};

CachedFunction& as_cached(PyObject* self) noexcept {
  return *reinterpret_cast<CachedFunction*>(self);
}

/// A bound function that rethrows the current exception, which nanobind then translates.
PyObject* rethrow = nullptr;

/// Runs `body` as a slot of the C API, which reports an exception as null.
template <class F>
PyObject* as_slot(F body) {
  try {
    return body();
  } catch (const abi::__forced_unwind&) {
    park_thread();
  } catch (nb::python_error& error) {
    error.restore();
    return nullptr;
  } catch (const std::exception&) {
    return PyObject_CallNoArgs(rethrow);
  }
}

template <class Identity>
PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  return as_slot([&] {
    return as_cached(self).memoizer->call<Identity>(arguments, PyVectorcall_NARGS(count), keywords);
  });
}

PyObject* cache_info(PyObject* self, PyObject* /*none*/) {
  return as_slot([&] { return as_cached(self).memoizer->info().release().ptr(); });
}

PyObject* cache_clear(PyObject* self, PyObject* /*none*/) {
  return as_slot([&] {
    as_cached(self).memoizer->clear();
    as_cached(self).memoizer->abandon_persistent_compiles();
    Py_RETURN_NONE;
  });
}

PyObject* stats(PyObject* self, PyObject* /*none*/) {
  return as_slot([&] { return PyUnicode_FromString(as_cached(self).memoizer->stats().c_str()); });
}

PyObject* kept(PyObject* self, PyObject* /*none*/) {
  return as_slot([&] { return as_cached(self).memoizer->table().kept().release().ptr(); });
}

PyObject* notes(PyObject* self, PyObject* /*none*/) {
  return as_slot([&] { return as_cached(self).memoizer->table().notes().release().ptr(); });
}

PyObject* watch(PyObject* self, PyObject* watcher) {
  as_cached(self).memoizer->watch(nb::borrow(watcher));
  Py_RETURN_NONE;
}

// A name in place of a recipe: pickle looks it up in the module, and copy returns the original.
PyObject* reduce(PyObject* self, PyObject* /*none*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* repr(PyObject* self) {
  return PyUnicode_FromFormat("<cached function %s at %p>",
                              as_cached(self).memoizer->name().c_str(), self);
}

PyObject* bind(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  if (instance == nullptr || instance == Py_None) return Py_NewRef(self);
  return PyMethod_New(self, instance);
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_cached(self).attributes);
  return as_cached(self).memoizer->traverse(visit, arg);
}

// The function stays. It is older than this object, so a cycle through it has another weak link.
int clear(PyObject* self) {
  as_cached(self).memoizer->clear();
  Py_CLEAR(as_cached(self).attributes);
  return 0;
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  if (as_cached(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  clear(self);
  delete as_cached(self).memoizer;
  type->tp_free(self);
  Py_DECREF(type);
}

nb::object define_type() {
  static std::array<PyMethodDef, 8> methods{{
      {"cache_info", cache_info, METH_NOARGS,
       "cache_info($self, /)\n--\n\nThe named tuple (hits, misses, currsize)."},
      {"cache_clear", cache_clear, METH_NOARGS,
       "cache_clear($self, /)\n--\n\nDrops the results in memory and zeroes the counts."},
      {"_stats", stats, METH_NOARGS, nullptr},
      {"_kept", kept, METH_NOARGS, nullptr},
      {"_notes", notes, METH_NOARGS, nullptr},
      {"_watch", watch, METH_O, nullptr},
      {"__reduce__", reduce, METH_NOARGS, nullptr},
  }};
  static std::array<PyMemberDef, 4> members{{
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(CachedFunction, vectorcall), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(CachedFunction, attributes), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(CachedFunction, weak_references), READONLY,
       nullptr},
  }};
  static std::array<PyGetSetDef, 2> properties{{
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
  }};
  std::array<PyType_Slot, 10> slots{{
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
      {Py_tp_repr, reinterpret_cast<void*>(repr)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
      {Py_tp_clear, reinterpret_cast<void*>(clear)},
      {Py_tp_dealloc, reinterpret_cast<void*>(deallocate)},
      {Py_tp_methods, methods.data()},
      {Py_tp_members, members.data()},
      {Py_tp_getset, properties.data()},
  }};
  // As an immutable method descriptor, it is called on an instance without a bound method.
  constexpr unsigned kFlags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                              Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                              Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec{"hotstart._native.CachedFunction", sizeof(CachedFunction), 0, kFlags,
                   slots.data()};
  auto type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

nb::object wrap(PyTypeObject* type, vectorcallfunc vectorcall, std::unique_ptr<Memoizer> memoizer) {
  CachedFunction* self = PyObject_GC_New(CachedFunction, type);
  if (self == nullptr) throw nb::python_error();
  self->vectorcall = vectorcall;
  self->memoizer = memoizer.release();
  self->attributes = nullptr;
  self->weak_references = nullptr;
  PyObject_GC_Track(self);
  return nb::steal(&self->base);
}

}  // namespace

void bind_cached_function(nb::module_& module) {
  rethrow = nb::cpp_function([] { throw; }).release().ptr();
  auto* type = reinterpret_cast<PyTypeObject*>(define_type().release().ptr());
  module.attr("CachedFunction") = nb::handle(type);
  module.def(
      "cached_function",
      [type](nb::object function, std::string name, const nb::tuple& positional, std::string rest,
             const nb::tuple& ignored, std::size_t capacity, bool typed, bool persistent) {
        Parameters parameters(std::move(name), positional, std::move(rest), ignored);
        return wrap(type, typed ? call<TypedIdentity> : call<OwnIdentity>,
                    std::make_unique<Memoizer>(std::move(function), std::move(parameters), capacity,
                                               persistent));
      },
      nb::arg("function"), nb::kw_only(), nb::arg("name"), nb::arg("positional"), nb::arg("rest"),
      nb::arg("ignored"), nb::arg("capacity"), nb::arg("typed"), nb::arg("persistent"));
  // A File in a persistent result holds the entry whose member it names.
  module.def(
      "keep_alive", [](nb::handle /*holder*/, nb::handle /*held*/) {}, nb::keep_alive<1, 2>());
}

}  // namespace hotstart::python
