#include "value.hpp"

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/encoding/readable.hpp"
#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "hotstart/error.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "text.hpp"

namespace hotstart::python {
namespace {

struct Refusal {
  std::string type;
  const char* way_out;
};

std::string class_name(nb::handle object) {
  const nb::handle type = object.type();
  std::string module = encode(nb::str(nb::getattr(type, "__module__", nb::none())), kExact);
  // The main module has this name in the children that `multiprocessing` spawns.
  if (module == "__mp_main__") module = "__main__";
  const std::string name = encode(type.attr("__qualname__"), kExact);
  return module == "builtins" ? name : module + "." + name;
}

nb::object attribute(nb::handle object, const char* name) {
  return checked([&] { return PyObject_GetAttrString(object.ptr(), name); });
}

nb::object call_method(nb::handle object, const char* name) {
  return checked([&] { return PyObject_CallMethod(object.ptr(), name, nullptr); });
}

bool type_has(nb::handle object, const char* name) {
  return !nb::getattr(object.type(), name, nb::none()).is_none();
}

// Without importing `enum`: a program that has not imported it has no enums.
bool is_enum(nb::handle object) {
  PyObject* const module = PyDict_GetItemString(PyImport_GetModuleDict(), "enum");
  if (module == nullptr) return false;
  const nb::object base = nb::getattr(module, "Enum", nb::none());
  return PyType_Check(base.ptr()) &&
         PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(base.ptr()));
}

bool has_attributes(nb::handle object) {
  // A struct sequence, such as os.stat_result, may have fields beyond its items.
  const nb::object fields = nb::getattr(object.type(), "n_fields", nb::none());
  if (!fields.equal(nb::getattr(object.type(), "n_sequence_fields", fields))) return true;
  auto* const base = reinterpret_cast<PyObject*>(&PyBaseObject_Type);
  const auto state =
      checked([&] { return PyObject_CallMethod(base, "__getstate__", "(O)", object.ptr()); });
  return !state.is_none();
}

Value from_bytes(const void* data, std::size_t size) {
  return std::span(static_cast<const std::byte*>(data), size);
}

Value from_int(nb::handle number) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return small;
  const auto magnitude =
      checked([&] { return PyLong_Type.tp_as_number->nb_absolute(number.ptr()); });
  const auto size = (nb::cast<std::size_t>(magnitude.attr("bit_length")()) + 7) / 8;
  const auto bytes = nb::borrow<nb::bytes>(magnitude.attr("to_bytes")(size, "big"));
  return key::big_integer(overflow < 0, view_of(bytes));
}

const char* way_out(nb::handle object) {
  PyObject* const pointer = object.ptr();
  if (PyAnySet_Check(pointer)) return "a set has no order, so write sorted(value)";
  if (PyDict_Check(pointer)) {
    return "write dict(value), or list(value.items()) if its order counts";
  }
  if (PyList_Check(pointer)) return "write list(value)";
  return "pass None, a bool, int, float, str, bytes, list, tuple, dict, enum or hotstart.File, "
         "or give its class a __hotstart_key__() method that returns one";
}

/// At least how many bytes of text and data `object` stands for, found without copying any. Throws
/// UsageError if those are too many.
std::size_t least_size(PyObject* object, std::size_t depth,
                       std::unordered_map<PyObject*, std::size_t>& known) {
  if (PyUnicode_CheckExact(object)) return PyUnicode_GET_LENGTH(object);
  if (PyBytes_CheckExact(object)) return PyBytes_GET_SIZE(object);
  const bool is_sequence = PyList_CheckExact(object) || PyTuple_CheckExact(object);
  if ((!is_sequence && !PyDict_CheckExact(object)) || depth > key::kMaxDepth) return 0;
  if (const auto [place, is_new] = known.try_emplace(object, 0); !is_new) return place->second;
  std::size_t size = 0;
  const auto add = [&](PyObject* item) {
    key::check_extent(1, size += least_size(item, depth + 1, known));
  };
  if (is_sequence) {
    for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) add(PySequence_Fast_ITEMS(object)[i]);
  } else {
    for (const auto [name, item] : nb::borrow<nb::dict>(object)) add(item.ptr());
  }
  return known[object] = size;
}

/// The conversion of one field. Objects that hold one another many times over, as after
/// `v = [v, v]`, stand for far more than they take. So the field is measured as it grows, and an
/// object that keeps coming back is converted only twice.
class Conversion {
 public:
  explicit Conversion(nb::handle field) noexcept : unmeasured_(field) {}

  Value convert(nb::handle object, int depth);

 private:
  /// Fields with fewer values are not worth the bookkeeping.
  static constexpr std::size_t kFewValues = 1024;
  /// A field that has grown to this is measured as a whole, before more of it is copied.
  static constexpr std::size_t kManyBytes = std::size_t{16} << 20;

  struct Converted {
    nb::object object;  ///< So that no other takes its address.
    Value value;
    std::size_t values;
  };

  Value convert_anew(nb::handle object, int depth);
  Value from_items(nb::handle tuple, int depth);
  Value from_dict(nb::handle dict, int depth);
  std::optional<Value> from_immutable(nb::handle object, int depth);
  Value from_buffer(nb::handle object);
  Value from_class(nb::handle object, int depth);

  nb::handle unmeasured_;
  std::size_t values_ = 0;
  std::size_t size_ = 0;
  std::unordered_set<PyObject*> seen_;
  std::unordered_map<PyObject*, Converted> repeated_;
};

// Containers are copied first, since converting an item can run code that changes them.
Value Conversion::from_items(nb::handle tuple, int depth) {
  std::vector<Value> items;
  items.reserve(PyTuple_GET_SIZE(tuple.ptr()));
  for (const nb::handle item : nb::borrow<nb::tuple>(tuple)) {
    items.push_back(convert(item, depth + 1));
  }
  return Value::list(items);
}

Value Conversion::from_dict(nb::handle dict, int depth) {
  std::vector<std::pair<Value, Value>> items;
  const auto pairs = nb::borrow<nb::dict>(dict).items();
  for (const nb::handle pair : pairs) {
    Value key = convert(PyTuple_GET_ITEM(pair.ptr(), 0), depth + 1);
    items.emplace_back(std::move(key), convert(PyTuple_GET_ITEM(pair.ptr(), 1), depth + 1));
  }
  return Value::map(std::move(items));
}

bool is_immutable_builtin(const PyTypeObject* type) {
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyTuple_Type ||
         type == &PyFloat_Type || type == &PyBytes_Type;
}

// The value of a str, int, tuple, float or bytes, or of a subclass as if it were one.
std::optional<Value> Conversion::from_immutable(nb::handle object, int depth) {
  PyObject* const pointer = object.ptr();
  if (PyUnicode_Check(pointer)) return Value(encode(object, kExact));
  if (PyLong_Check(pointer)) return from_int(object);
  if (PyTuple_Check(pointer)) return from_items(object, depth);
  if (PyFloat_Check(pointer)) return Value(PyFloat_AS_DOUBLE(pointer));
  if (PyBytes_Check(pointer)) {
    return from_bytes(PyBytes_AS_STRING(pointer), PyBytes_GET_SIZE(pointer));
  }
  return std::nullopt;
}

// A bytearray, or a memoryview that is no more than its bytes, such as an entry's member.
Value Conversion::from_buffer(nb::handle object) {
  if (PyMemoryView_Check(object.ptr()) &&
      (nb::cast<int>(object.attr("ndim")) != 1 || !object.attr("format").equal(nb::str("B")))) {
    throw Refusal{class_name(object), "write [value.format, value.shape, value.tobytes()]"};
  }
  return *from_immutable(checked([&] { return PyBytes_FromObject(object.ptr()); }), 0);
}

Value Conversion::from_class(nb::handle object, int depth) {
  if (type_has(object, "__hotstart_key__")) {
    return Value::typed(class_name(object),
                        convert(call_method(object, "__hotstart_key__"), depth + 1));
  }
  if (is_enum(object)) {
    const auto member = nb::make_tuple(attribute(object, "_name_"), attribute(object, "_value_"));
    return Value::typed(class_name(object), from_items(member, depth + 1));
  }
  if (type_has(object, "__fspath__")) {
    throw Refusal{class_name(object),
                  "write hotstart.File(path) for the file's content, or str(path) for its name"};
  }
  if (const auto plain = from_immutable(object, depth + 1)) {
    if (!has_attributes(object)) return Value::typed(class_name(object), *plain);
    throw Refusal{class_name(object),
                  "it has attributes, so pass the parts that count, or give its class a "
                  "__hotstart_key__() method"};
  }
  throw Refusal{class_name(object), way_out(object)};
}

Value Conversion::convert_anew(nb::handle object, int depth) {
  // The library checks the depth from the leaves up, and a cycle has none.
  if (std::cmp_greater(depth, key::kMaxDepth)) {
    throw UsageError("the value contains itself, or is nested more than " +
                     std::to_string(key::kMaxDepth) + " deep: flatten it");
  }
  PyObject* const pointer = object.ptr();
  if (is_immutable_builtin(Py_TYPE(pointer))) return *from_immutable(object, depth);
  if (object.is_none()) return {};
  if (PyBool_Check(pointer)) return pointer == Py_True;
  if (PyList_CheckExact(pointer)) return from_items(nb::tuple(object), depth);
  if (PyDict_CheckExact(pointer)) return from_dict(object, depth);
  if (PyByteArray_CheckExact(pointer) || PyMemoryView_Check(pointer)) return from_buffer(object);
  if (nb::isinstance<File>(object)) {
    const auto& file = nb::cast<const File&>(object);
    return without_gil([&] { return Value(file); });
  }
  return from_class(object, depth);
}

Value Conversion::convert(nb::handle object, int depth) {
  const std::size_t values_before = values_;
  const std::size_t size_before = size_;
  const auto counted = [&](Value value, std::size_t values) {
    values_ = values_before + values;
    size_ = size_before + detail::Access::encoding(value).size();
    key::check_extent(values_, size_);
    if (size_ > kManyBytes && unmeasured_.is_valid()) {
      std::unordered_map<PyObject*, std::size_t> sizes;
      least_size(std::exchange(unmeasured_, {}).ptr(), 0, sizes);
    }
    return value;
  };
  if (const auto known = repeated_.find(object.ptr()); known != repeated_.end()) {
    return counted(known->second.value, known->second.values);
  }
  Value value = convert_anew(object, depth);
  const std::size_t values = values_ - values_before + 1;
  if (values > 1 && values_ > kFewValues && !seen_.insert(object.ptr()).second) {
    repeated_.emplace(object.ptr(), Converted{nb::borrow(object), value, values});
  }
  return counted(std::move(value), values);
}

}  // namespace

Value to_value(std::string_view field, nb::handle object) {
  const auto subject = [&] { return "key field '" + printable(field) + "'"; };
  try {
    return Conversion(object).convert(object, 0);
  } catch (const Refusal& refusal) {
    PyErr_Format(PyExc_TypeError, "%s cannot hold a value of type %s: %s", subject().c_str(),
                 printable(refusal.type).c_str(), refusal.way_out);
    throw nb::python_error();
  } catch (const UsageError& error) {
    throw UsageError(subject() + ": " + error.what());
  }
}

}  // namespace hotstart::python
