#include "identity.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <span>

#include "base/encoding/readable.hpp"
#include "core/key/encoding.hpp"
#include "hotstart/error.hpp"
#include "interpreter.hpp"

namespace hotstart::python {
namespace {

namespace nb = nanobind;

// Far above real use, and far below what the smallest thread's stack holds. The interpreter's own
// limit is no guard, since compilers often raise it.
constexpr int kMaxDepth = 200;

/// For entering a container of that many items. After `v = (v, v)` fifty times, no walk would end.
Depth deeper(Depth depth, Py_ssize_t items) {
  if (depth.levels >= kMaxDepth) {
    PyErr_Format(PyExc_RecursionError,
                 "a cached function's argument is nested more than %d levels deep. Flatten it",
                 kMaxDepth);
    throw nb::python_error();
  }
  *depth.items += static_cast<std::size_t>(items);
  if (*depth.items > key::kMaxValues) {
    throw UsageError("a cached function's argument has more than " +
                     readable_count(key::kMaxValues) +
                     " parts, counting each as often as it appears. Pass its digest");
  }
  return {depth.items, depth.levels + 1};
}

/// Whether `object` is a `base` that hashes and compares as `base` does, as a named tuple is.
bool acts_as(PyObject* object, PyTypeObject& base) noexcept {
  const PyTypeObject* type = Py_TYPE(object);
  return type->tp_richcompare == base.tp_richcompare && type->tp_hash == base.tp_hash &&
         PyObject_TypeCheck(object, &base) != 0;
}

std::span<PyObject* const> items_of(PyObject* tuple) noexcept {
  return {&PyTuple_GET_ITEM(tuple, 0), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple))};
}

/// Iterates over what a frozenset holds, whatever its subclass would say.
nb::object members_of(PyObject* set) {
  auto iterator = nb::steal(PyFrozenSet_Type.tp_iter(set));
  if (!iterator.is_valid()) throw nb::python_error();
  return iterator;
}

std::uint64_t bits(double number) noexcept { return std::bit_cast<std::uint64_t>(number); }

bool same_float(PyObject* a, PyObject* b) noexcept {
  return bits(PyFloat_AS_DOUBLE(a)) == bits(PyFloat_AS_DOUBLE(b));
}

bool same_complex(PyObject* a, PyObject* b) noexcept {
  return bits(PyComplex_RealAsDouble(a)) == bits(PyComplex_RealAsDouble(b)) &&
         bits(PyComplex_ImagAsDouble(a)) == bits(PyComplex_ImagAsDouble(b));
}

bool same_members(PyObject* a, PyObject* b, Depth depth) {
  if (PySet_GET_SIZE(a) != PySet_GET_SIZE(b)) return false;
  depth = deeper(depth, PySet_GET_SIZE(a));
  const auto hash_of = [&](nb::handle member) {
    std::size_t items = 0;  // The comparison below counts these.
    return TypedIdentity::hash(member.ptr(), {&items, depth.levels});
  };
  std::multimap<std::uint64_t, PyObject*> unmatched;
  for (const nb::handle member : members_of(b)) {
    unmatched.emplace(hash_of(member), member.ptr());
  }
  for (const nb::handle member : members_of(a)) {
    const auto [first, last] = unmatched.equal_range(hash_of(member));
    const auto twin = std::find_if(first, last, [&](const auto& candidate) {
      return TypedIdentity::same(member.ptr(), candidate.second, depth);
    });
    if (twin == last) return false;
    unmatched.erase(twin);
  }
  return true;
}

/// NumPy's scalars show their bytes, which tell the two zeros apart. Wider ones hold padding.
bool same_scalar_bytes(PyObject* a, PyObject* b) noexcept {
  constexpr Py_ssize_t kWidest = 8;
  Py_buffer left{};
  Py_buffer right{};
  bool same = true;
  if (PyObject_GetBuffer(a, &left, PyBUF_SIMPLE) != 0 ||
      PyObject_GetBuffer(b, &right, PyBUF_SIMPLE) != 0) {
    PyErr_Clear();
  } else if (left.len == right.len && left.len > 0 && left.len <= kWidest) {
    same = std::memcmp(left.buf, right.buf, static_cast<std::size_t>(left.len)) == 0;
  }
  PyBuffer_Release(&left);
  PyBuffer_Release(&right);
  return same;
}

bool alike(PyObject* a, PyObject* b, Depth depth);

bool alike_attribute(PyObject* a, PyObject* b, nb::handle name, Depth depth) {
  return alike(nb::getattr(a, name, nb::none()).ptr(), nb::getattr(b, name, nb::none()).ptr(),
               depth);
}

/// The dict of a dataclass's fields, or null.
nb::object dataclass_fields(PyTypeObject* type) {
  static PyObject* const name = PyUnicode_InternFromString("__dataclass_fields__");
  // Unlike getattr, this builds no exception for the many classes that have none.
  PyObject* fields = _PyType_Lookup(type, name);
  return fields != nullptr && PyDict_Check(fields) ? nb::borrow(fields) : nb::object();
}

/// For objects that their own `==` calls equal: whether their parts also agree in type and sign.
bool alike(PyObject* a, PyObject* b, Depth depth) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyLong_Check(a) || PyUnicode_Check(a) || PyBytes_Check(a)) return true;
  if (PyFloat_Check(a)) return same_float(a, b);
  if (PyComplex_Check(a)) return same_complex(a, b);
  if (PyTuple_Check(a)) {
    depth = deeper(depth, PyTuple_GET_SIZE(a));
    return std::ranges::equal(items_of(a), items_of(b),
                              [&](PyObject* x, PyObject* y) { return alike(x, y, depth); });
  }
  if (PyFrozenSet_Check(a)) return same_members(a, b, depth);
  if (PySlice_Check(a)) {
    depth = deeper(depth, 3);
    return std::ranges::all_of(std::array{"start", "stop", "step"}, [&](const char* name) {
      return alike_attribute(a, b, nb::str(name), depth);
    });
  }
  if (const nb::object fields = dataclass_fields(Py_TYPE(a)); fields.is_valid()) {
    static PyObject* const compare = PyUnicode_InternFromString("compare");
    depth = deeper(depth, PyDict_GET_SIZE(fields.ptr()));
    for (const auto [name, field] : nb::borrow<nb::dict>(fields)) {
      const bool counts = static_cast<bool>(nb::bool_(nb::getattr(field, compare)));
      if (counts && !alike_attribute(a, b, name, depth)) return false;
    }
    return true;
  }
  return PyObject_CheckBuffer(a) == 0 || same_scalar_bytes(a, b);
}

}  // namespace

std::uint64_t OwnIdentity::hash(PyObject* object) {
  const Py_hash_t hash = or_park([&] { return PyObject_Hash(object); });
  if (hash == -1) throw nb::python_error();
  return static_cast<std::uint64_t>(hash);
}

bool OwnIdentity::same(PyObject* a, PyObject* b) {
  const int equal = or_park([&] { return PyObject_RichCompareBool(a, b, Py_EQ); });
  if (equal < 0) throw nb::python_error();
  return equal != 0;
}

std::uint64_t TypedIdentity::hash_other(PyObject* object, Depth depth) {
  if (PyTuple_Check(object) && acts_as(object, PyTuple_Type)) {
    depth = deeper(depth, PyTuple_GET_SIZE(object));
    std::uint64_t combined = mix(0, static_cast<std::uint64_t>(PyTuple_GET_SIZE(object)));
    for (PyObject* item : items_of(object)) combined = mix(combined, hash(item, depth));
    return combined;
  }
  // Python hashes a NaN by its address, so what may hold one is hashed here.
  if (acts_as(object, PyFloat_Type)) return bits(PyFloat_AS_DOUBLE(object));
  if (acts_as(object, PyComplex_Type)) {
    return mix(mix(0, bits(PyComplex_RealAsDouble(object))), bits(PyComplex_ImagAsDouble(object)));
  }
  if (acts_as(object, PyFrozenSet_Type)) {
    depth = deeper(depth, PySet_GET_SIZE(object));
    std::uint64_t sum = 0;
    for (const nb::handle member : members_of(object)) sum += mix(0, hash(member.ptr(), depth));
    return sum;
  }
  return OwnIdentity::hash(object);
}

bool TypedIdentity::same_other(PyObject* a, PyObject* b, Depth depth) {
  if (PyUnicode_CheckExact(a)) return same_text(a, b);
  if (acts_as(a, PyTuple_Type)) {
    depth = deeper(depth, PyTuple_GET_SIZE(a));
    return std::ranges::equal(items_of(a), items_of(b),
                              [&](PyObject* x, PyObject* y) { return same(x, y, depth); });
  }
  if (acts_as(a, PyFloat_Type)) return same_float(a, b);
  if (acts_as(a, PyComplex_Type)) return same_complex(a, b);
  if (acts_as(a, PyFrozenSet_Type)) return same_members(a, b, depth);
  return OwnIdentity::same(a, b) && alike(a, b, depth);
}

}  // namespace hotstart::python
