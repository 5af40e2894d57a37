#include "core/key/title.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/encoding/readable.hpp"
#include "base/os/file.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::key {

std::string_view function_of(const Record& record) noexcept {
  const std::string_view wanted = record.name == "exec" ? "outputs" : "function";
  const auto found = std::ranges::find(record.fields, wanted, &Record::Field::name);
  return found != record.fields.end() ? found->encoding : std::string_view();
}

bool is_opaque(const Part& value) {
  const std::string_view text = value.payload;
  if (value.tag == tag::kText) {
    return text.starts_with('#') ? text.size() > 12 && wire::is_hex(text.substr(1))
                                 : text.size() >= 32 && wire::is_hex(text);
  }
  return value.tag == tag::kFile || value.tag == tag::kLong ||
         (value.tag == tag::kBytes && text.size() >= 16);
}

std::string shown(const Part& value) {
  return value.tag == tag::kText && !value.payload.empty() ? std::string(value.payload)
                                                           : describe(value.encoding);
}

std::string title_of(const Record& record, std::string_view subject) {
  std::string title(record.name);
  if (!subject.empty()) return title.append(" ").append(subject);
  const std::string_view encoding = function_of(record);
  if (encoding.empty()) return title;
  os::attempt([&] {
    const Part function = Part::first_of(encoding);
    for (const Part& part : function.tag == tag::kList ? function.items() : std::vector{function}) {
      if (!is_opaque(part) && part.tag != tag::kConcealed) title.append(" ").append(shown(part));
    }
  });
  return title;
}

std::string title_of(const Key& key) {
  const detail::KeyData& data = detail::Access::data(key);
  return title_of(parse_record(data.record), data.subject);
}

std::string label(const Key& key) {
  return printable(fmt::format("{:.160} ({:.12})", title_of(key), key.hex()));
}

}  // namespace hotstart::key
