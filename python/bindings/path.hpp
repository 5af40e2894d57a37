#pragma once

#include <nanobind/nanobind.h>

#include <filesystem>
#include <string>

#include "interpreter.hpp"

namespace hotstart::python {

/// Takes what `os.fsencode` takes.
inline std::filesystem::path to_path(nanobind::handle path) {
  const auto bytes = nanobind::borrow<nanobind::bytes>(checked([&] {
    PyObject* converted = nullptr;
    PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&converted));
    return converted;
  }));
  return std::string(bytes.c_str(), bytes.size());
}

inline nanobind::object to_str(const std::filesystem::path& path) {
  return checked([&] { return PyUnicode_DecodeFSDefault(path.c_str()); });
}

inline nanobind::object to_pathlib(const std::filesystem::path& path) {
  const auto pathlib = checked([] { return PyImport_ImportModule("pathlib"); });
  const auto text = to_str(path);
  return checked([&] { return PyObject_CallMethod(pathlib.ptr(), "Path", "O", text.ptr()); });
}

nanobind::list list_of(const auto& texts) {
  nanobind::list list;
  for (const auto& text : texts) list.append(to_str(text));
  return list;
}

}  // namespace hotstart::python
