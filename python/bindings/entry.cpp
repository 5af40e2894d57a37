#include "hotstart/entry.hpp"

#include <array>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>

#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"

namespace hotstart::python {
namespace {

// What a member's memoryview refers to. It keeps the entry's memory alive.
struct Member {
  Entry entry;
  std::span<const std::byte> content;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  if (!nb::inst_ready(self)) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "this object is not a member of an entry");
    return -1;
  }
  const auto content = nb::inst_ptr<Member>(self)->content;
  auto* const data = const_cast<std::byte*>(content.data());
  return PyBuffer_FillInfo(view, self, data, std::ssize(content), /*readonly=*/1, flags);
}

// The name as the entry has it, if it is a member's.
std::optional<std::string> find_name(const Entry& entry, nb::handle name) {
  if (!PyUnicode_Check(name.ptr())) return std::nullopt;
  try {
    std::string encoded = encode(name, kFileName);
    if (entry.contains(encoded)) return encoded;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_UnicodeError)) throw;
  }
  return std::nullopt;
}

std::string member_name(const Entry& entry, nb::handle name) {
  if (auto found = find_name(entry, name)) return *std::move(found);
  PyErr_SetObject(PyExc_KeyError, nb::make_tuple(name).ptr());
  throw nb::python_error();
}

nb::object member_view(const Entry& entry, nb::handle name) {
  const nb::object member = nb::cast(Member{entry, entry[member_name(entry, name)]});
  return checked([&] { return PyMemoryView_FromObject(member.ptr()); });
}

nb::list names_of(const Entry& entry) {
  nb::list names;
  for (const auto name : entry.names()) names.append(decode(name, kFileName));
  return names;
}

// The hashes of the paths that members have had. The GIL guards them.
std::unordered_set<std::size_t>& member_paths() {
  static auto* const hashes = new std::unordered_set<std::size_t>;
  return *hashes;
}

nb::object path_of(const Entry& entry, nb::handle name) {
  const std::string member = member_name(entry, name);
  const std::filesystem::path path = without_gil([&] { return entry.path(member); });
  member_paths().insert(hash_value(path));
  return to_pathlib(path);
}

// Gives `type` what a subclass of Mapping would inherit. `collections.abc` has the same class, but
// costs the import of `collections`.
void make_mapping(nb::handle type) {
  const nb::object mapping = nb::module_::import_("_collections_abc").attr("Mapping");
  for (const char* name : {"get", "keys", "items", "values", "__eq__", "__hash__"}) {
    type.attr(name) = mapping.attr(name);
  }
  mapping.attr("register")(type);
}

}  // namespace

void bind_entry(nb::module_& module) {
  static const std::array<PyType_Slot, 2> buffer_slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {0, nullptr}}};
  const nb::class_<Member> member(module, "_Member", nb::type_slots(buffer_slots.data()));

  const auto name = nb::arg("name").none();
  nb::class_<Entry> type(module, "Entry", nb::is_final(), nb::is_weak_referenceable(),
                         "A verified, read-only mapping of member names to memoryviews.\n\n"
                         "A view copies nothing, and is valid for as long as it is held.");
  type.def("__getitem__", member_view, name)
      .def(
          "__contains__",
          [](const Entry& entry, nb::handle wanted) {
            return find_name(entry, wanted).has_value();
          },
          name)
      .def("__len__", [](const Entry& entry) { return entry.names().size(); })
      .def("__iter__", [](const Entry& entry) { return nb::iter(names_of(entry)); })
      .def(
          "__repr__",
          [](const Entry& entry) { return nb::str("<hotstart.Entry {}>").format(names_of(entry)); })
      // An entry without members is still a hit: `claim.entry or claim.publish(...)`.
      .def("__bool__", [](const Entry& /*entry*/) { return true; })
      .def(
          "text",
          [](const Entry& entry, nb::handle wanted) {
            return decode(entry.text(member_name(entry, wanted)), "strict");
          },
          name, "The member, decoded as UTF-8.")
      .def("path", path_of, name,
           "The member as a file, which must not be written to. Keep the entry while using it.")
      .def(
          "mode",
          [](const Entry& entry, nb::handle wanted) {
            return static_cast<unsigned>(entry.mode(member_name(entry, wanted)));
          },
          name, "The permission bits of a member that was stored from a file, else 0o644.")
      .def_prop_ro(
          "compile_time",
          [](const Entry& entry) {
            return std::chrono::duration<double>(entry.compile_time()).count();
          },
          "The seconds that the compile took.");
  make_mapping(type);
  type.attr("__module__") = "hotstart";
  module.def("is_member_path",
             [](nb::handle path) { return member_paths().contains(hash_value(to_path(path))); });
}

}  // namespace hotstart::python
