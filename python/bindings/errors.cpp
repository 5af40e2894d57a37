#include <exception>
#include <string>

#include "base/encoding/readable.hpp"
#include "hotstart/error.hpp"
#include "module.hpp"

namespace hotstart::python {
namespace {

// Translates E to a new Python class. Later classes are tried first, so define bases first.
template <class E>
nb::object define(nb::module_& module, const char* name, nb::handle bases, const char* doc) {
  const std::string public_name = std::string("hotstart.") + name;
  auto type = nb::steal(PyErr_NewExceptionWithDoc(public_name.c_str(), doc, bases.ptr(), nullptr));
  if (!type.is_valid()) throw nb::python_error();
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const E& error) {
          // A message may quote a path, which need not be UTF-8: "%s" replaces what is not.
          PyErr_Format(static_cast<PyObject*>(python_type), "%s", error.what());
        }
      },
      type.inc_ref().ptr());
  return type;
}

}  // namespace

void bind_errors(nb::module_& module) {
  const auto error = define<Error>(module, "Error", PyExc_Exception,
                                   "The base of Hotstart's exceptions. A fault of the cache itself "
                                   "is never one: it is a miss and a warning.");
  const auto usage =
      define<UsageError>(module, "UsageError", nb::make_tuple(error, nb::handle(PyExc_ValueError)),
                         "Misuse: a bad setting, a key beyond the limits, an unreadable file.");
  define<CycleError>(module, "CycleError", usage, "A compile asked for its own result.");
  define<MissError>(module, "MissError", error, "A compile was needed under `require_hit`.");
  define<StaleError>(module, "StaleError", error, "A check's reason for refusing an entry.");
  module.def("printable", [](const nb::bytes& text) {
    return nb::str(printable({text.c_str(), text.size()}).c_str());
  });
}

}  // namespace hotstart::python
