// What hotstart._observer needs to know of conditions.

#include "core/entry/conditions.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file_clock.hpp"
#include "core/entry/entry_data.hpp"
#include "core/entry/observed.hpp"
#include "core/key/access.hpp"
#include "core/key/file_age.hpp"
#include "core/key/file_digest.hpp"
#include "core/key/key_data.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"
#include "text.hpp"

namespace hotstart::python {
namespace {

using detail::Access;

std::optional<std::string> fact(std::string_view name, nb::object& memo) {
  const HeldGil gil;
  try {
    const auto facts = checked([] { return PyImport_ImportModule("hotstart._observer.facts"); });
    const nb::str asked = decode(name, kFileName);
    if (!memo.is_valid()) memo = nb::dict();
    const auto text = checked(
        [&] { return PyObject_CallMethod(facts.ptr(), "fact", "OO", asked.ptr(), memo.ptr()); });
    return text.is_none() ? std::nullopt : std::optional(encode(text, kFileName));
  } catch (const nb::python_error& error) {
    // Nothing may pass through a tier's search, so the miss that follows gets the interrupt.
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    return std::nullopt;
  }
}

entry::Facts open_facts() {
  const std::shared_ptr<nb::object> memo(new nb::object, [](nb::object* held) {
    const HeldGil gil;
    or_park([&] { Py_XDECREF(held->release().ptr()); });
    delete held;
  });
  return [memo](std::string_view name) { return fact(name, *memo); };
}

nb::bytes content_of(nb::handle path) {
  const File file(to_path(path));
  const Digest digest = without_gil([&] { return key::state_of(file).digest; });
  return nb::bytes(digest.data(), digest.size());
}

// True also for a file that is gone or out of reach.
bool changed_after(std::int64_t time, nb::handle path) {
  const std::string name = to_path(path);
  return without_gil([&] {
    bool changed = true;
    os::attempt([&] {
      changed = key::changed_after(os::Duration(time), name, os::status(name).value(),
                                   key::offered_table().get());
    });
    return changed;
  });
}

// False also where that cannot be told.
bool is_newer_than(std::int64_t time, nb::handle path) {
  const std::string name = to_path(path);
  return without_gil([&] {
    bool is_newer = false;
    os::attempt([&] {
      const os::Status file = os::status(name).value();
      is_newer = file.changed + os::clock_lag(name, file).value() >= os::Duration(time);
    });
    return is_newer;
  });
}

nb::bytes listing_of(const nb::list& names) {
  std::vector<std::string> all;
  for (const nb::handle name : names) all.push_back(to_path(name));
  return to_bytes(entry::listing_of(std::move(all)));
}

// The kind, the root, the name and the digest of each.
nb::list parse_conditions(const nb::bytes& bytes) {
  entry::Head head;
  head.conditions = view_of(bytes);
  nb::list rows;
  for (const entry::Condition& each : entry::conditions_of(head)) {
    rows.append(nb::make_tuple(static_cast<int>(each.kind), each.root, decode(each.name, kFileName),
                               to_bytes(each.digest)));
  }
  return rows;
}

nb::list files_of(const Key& key) {
  nb::list paths;
  for (const auto& file : Access::data(key).files) paths.append(to_str(file->path));
  return paths;
}

}  // namespace

void bind_conditions(nb::module_& module) {
  entry::offer_facts(open_facts);
  module.def("content_of", content_of);
  module.def("changed_after", changed_after);
  module.def("is_newer_than", is_newer_than);
  module.def("listing_of", listing_of);
  module.def("status_of",
             [](nb::handle path) { return to_bytes(entry::status_of(to_path(path))); });
  module.def("conditions_of", [](const Entry& entry) {
    return to_bytes(Access::data(entry).blob().head().conditions);
  });
  module.def("parse_conditions", parse_conditions);
  module.def("files_of", files_of);
  module.def("record_of", [](const Key& key) { return to_bytes(Access::data(key).record); });
}

}  // namespace hotstart::python
