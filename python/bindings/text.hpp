#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace hotstart::python {

/// How text that is not Unicode crosses between the languages, as the name of a codec's handler.
/// Every `str` has bytes of its own, so this is for what goes into a key.
inline constexpr const char* kExact = "surrogatepass";
/// Every run of bytes has a `str` of its own, so this is for names that may come from a directory.
inline constexpr const char* kFileName = "surrogateescape";
/// The bytes are always UTF-8, so this is for what only people read.
inline constexpr const char* kShown = "backslashreplace";

inline std::string_view view_of(const nanobind::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

inline nanobind::bytes to_bytes(std::string_view bytes) {
  return nanobind::bytes(bytes.data(), bytes.size());
}

inline std::string encode(nanobind::handle text, const char* errors) {
  const auto bytes =
      nanobind::steal<nanobind::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", errors));
  if (!bytes.is_valid()) throw nanobind::python_error();
  return std::string(view_of(bytes));
}

inline nanobind::str decode(std::string_view text, const char* errors) {
  PyObject* const result =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors);
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal<nanobind::str>(result);
}

}  // namespace hotstart::python
