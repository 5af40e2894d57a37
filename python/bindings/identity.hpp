#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>

// When two arguments are the same. Any function here may run a `__hash__` or an `__eq__`, and
// throws nanobind::python_error with what that raises.

namespace hotstart::python {

/// Folds `value` into `hash`. The high bits of the result are the best mixed.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) noexcept {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t product = (hash ^ value) * kGoldenRatio;
  return product ^ (product >> 32);
}

/// The hash of a str's characters, whatever its subclass would say.
inline std::uint64_t text_hash(PyObject* text) noexcept {
  const Py_hash_t remembered = reinterpret_cast<PyASCIIObject*>(text)->hash;
  return static_cast<std::uint64_t>(remembered != -1 ? remembered : PyUnicode_Type.tp_hash(text));
}

/// Whether two strs have the same characters, whatever their subclasses would say.
inline bool same_text(PyObject* a, PyObject* b) noexcept {
  return a == b || (text_hash(a) == text_hash(b) && PyUnicode_Compare(a, b) == 0);
}

/// The objects' own hash and equality, as a dict uses them.
struct OwnIdentity {
  static constexpr const char* kWayOut = "Give its class __hash__ and __eq__";

  static std::uint64_t hash(PyObject* object);
  static bool same(PyObject* a, PyObject* b);
};

/// How far a walk through one argument has come.
struct Depth {
  /// The items of all the containers that it has entered, counted each time.
  std::size_t* items;
  int levels = 0;
};

/// Equal values of one type, at every depth. Floats are the same when their bits are.
struct TypedIdentity {
  static constexpr const char* kWayOut =
      "Pass a hashable value, such as a tuple in place of a list, or name the parameter in "
      "ignore= if the result does not depend on it";

  static std::uint64_t hash(PyObject* object) {
    std::size_t items = 0;
    return hash(object, {&items});
  }

  static bool same(PyObject* a, PyObject* b) {
    std::size_t items = 0;
    return same(a, b, {&items});
  }

  static std::uint64_t hash(PyObject* object, Depth depth) {
    if (PyLong_CheckExact(object) && is_small(object)) return small_value(object);
    if (PyUnicode_CheckExact(object)) return text_hash(object);
    return hash_other(object, depth);
  }

  static bool same(PyObject* a, PyObject* b, Depth depth) {
    if (a == b) return true;
    if (Py_TYPE(a) != Py_TYPE(b)) return false;
    if (PyLong_CheckExact(a) && is_small(a) && is_small(b)) return small_value(a) == small_value(b);
    return same_other(a, b, depth);
  }

 private:
  // An int of one digit is read in place.
#if PY_VERSION_HEX >= 0x030C0000
  static bool is_small(PyObject* number) noexcept {
    return PyUnstable_Long_IsCompact(reinterpret_cast<PyLongObject*>(number)) != 0;
  }
  static std::uint64_t small_value(PyObject* number) noexcept {
    return static_cast<std::uint64_t>(
        PyUnstable_Long_CompactValue(reinterpret_cast<PyLongObject*>(number)));
  }
#else
  static bool is_small(PyObject* number) noexcept {
    return Py_SIZE(number) >= -1 && Py_SIZE(number) <= 1;
  }
  static std::uint64_t small_value(PyObject* number) noexcept {
    return static_cast<std::uint64_t>(Py_SIZE(number)) *
           reinterpret_cast<PyLongObject*>(number)->ob_digit[0];
  }
#endif

  static std::uint64_t hash_other(PyObject* object, Depth depth);
  static bool same_other(PyObject* a, PyObject* b, Depth depth);
};

}  // namespace hotstart::python
