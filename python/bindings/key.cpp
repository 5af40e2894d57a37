#include "hotstart/key.hpp"

#include <functional>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "core/key/file_digest.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"
#include "value.hpp"

namespace hotstart::python {
namespace {

using detail::Access;

void make_key(Key* place, const nb::args& positional, const nb::kwargs& keywords) {
  if (positional.size() != 1 || !nb::isinstance<nb::str>(positional[0])) {
    throw nb::type_error(
        "a key takes its name as a str, then its fields as keywords: "
        "write hotstart.Key(\"name\", field=value, ...)");
  }
  std::vector<Key::Field> fields;
  fields.reserve(keywords.size());
  for (const auto [keyword, object] : keywords) {
    std::string name = encode(keyword, kExact);
    Value value = to_value(name, object);
    fields.push_back({std::move(name), std::move(value)});
  }
  new (place) Key(encode(positional[0], kExact), fields);
}

Key with_fields(Key key, const nb::kwargs& keywords) {
  for (const auto [keyword, object] : keywords) {
    const std::string name = encode(keyword, kExact);
    key = key.with(name, to_value(name, object));
  }
  return key;
}

// A key pickles as it was encoded, so it stays equal even if a File has changed since.
nb::tuple reduce_key(const Key& key) {
  const detail::KeyData& data = Access::data(key);
  nb::list files;
  for (const auto& file : data.files) {
    files.append(nb::make_tuple(to_str(file->path), to_bytes(wire::bytes_of(file->digest))));
  }
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(nb::type<Key>()),
                        nb::make_tuple(to_bytes(data.record), files));
}

void restore_key(Key* place, const nb::tuple& state) {
  auto data = std::make_shared<detail::KeyData>();
  data->record = view_of(nb::cast<nb::bytes>(state[0]));
  try {
    key::parse_record(data->record);
    for (const nb::handle file : state[1]) {
      const auto digest = nb::cast<nb::bytes>(file[1]);
      data->files.push_back(std::make_shared<detail::FileState>(
          detail::FileState{to_path(file[0]), wire::Reader(view_of(digest)).plain<Digest>(), {}}));
    }
  } catch (const wire::Malformed&) {
    throw UsageError("this pickled key is damaged or of another version: make the key again");
  }
  new (place) Key(Access::make<Key>(std::shared_ptr<const detail::KeyData>(std::move(data))));
}

// The map of text that C++ has as `host()`.
nb::dict host_fields() {
  const auto next_payload = [](wire::Reader& reader) {
    reader.plain<char>();
    return reader.string();
  };
  wire::Reader map(Access::encoding(host()));
  wire::Reader items(next_payload(map));
  nb::dict fields;
  while (!items.done()) {
    const nb::str name = decode(next_payload(items), kExact);
    fields[name] = decode(next_payload(items), kExact);
  }
  return fields;
}

void bind_file(nb::module_& module) {
  const auto construct = [](File* place, nb::handle path) { new (place) File(to_path(path)); };
  nb::class_<File>(module, "File", nb::is_final(),
                   "A file that stands for its content. Its path never reaches a key.")
      .def("__init__", construct, nb::arg("path").none())
      .def_prop_ro("path", [](const File& file) { return to_pathlib(file.path()); })
      .def("__repr__",
           [](const File& file) {
             return nb::str("hotstart.File({!r})").format(to_str(file.path()));
           })
      .def("__reduce__",
           [](const File& file) {
             return nb::make_tuple(nb::type<File>(), nb::make_tuple(to_str(file.path())));
           })
      .attr("__module__") = "hotstart";
}

}  // namespace

void bind_key(nb::module_& module) {
  bind_file(module);
  nb::class_<Key>(module, "Key", nb::is_final(),
                  "Everything that decides a compile's result: a name and fields, in any order.")
      .def("__init__", make_key, nb::sig("def __init__(self, name: str, /, **fields) -> None"))
      .def("with_fields", with_fields, nb::sig("def with_fields(self, /, **fields) -> Key"),
           "This key with more fields.")
      .def(
          "about",
          [](const Key& key, const nb::str& subject) { return key.about(encode(subject, kShown)); },
          "An equal key that people are shown with this subject, such as a model's name.")
      .def_prop_ro("name", [](const Key& key) { return decode(key.name(), kExact); })
      .def_prop_ro(
          "digest", [](const Key& key) { return to_bytes(wire::bytes_of(key.digest())); },
          "The 32 bytes of the key's SHA-256.")
      .def(
          "hex", [](const Key& key) { return nb::str(key.hex().c_str()); },
          "The digest as 64 hexadecimal digits, which is how the command line shows it.")
      .def(
          "__eq__", [](const Key& a, const Key& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const Key& key) { return std::hash<Key>{}(key); })
      .def("__repr__",
           [](const Key& key) {
             return nb::str("<hotstart.Key {!r} {:.12}>")
                 .format(decode(key.name(), kExact), key.hex().c_str());
           })
      .def("__reduce__", reduce_key)
      .def("__setstate__", restore_key)
      .attr("__module__") = "hotstart";
  module.def("host", host_fields,
             "The field for native code: this machine's `arch`, `cpu` features and `libc`.");
}

}  // namespace hotstart::python
