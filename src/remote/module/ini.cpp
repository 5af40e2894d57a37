#include "remote/module/ini.hpp"

#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"
#include "remote/module/token_file.hpp"

namespace hotstart::net {

std::string_view IniSection::value(std::string_view name) const {
  const auto found = values.find(name);
  return found != values.end() ? found->second : std::string_view();
}

std::vector<IniSection> parse_ini(std::string_view text) {
  std::vector<IniSection> sections;
  std::string outer;
  std::size_t outer_indent = std::string_view::npos;
  for (text = without_byte_order_mark(text); !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const std::size_t indent = line.find_first_not_of(" \t");
    line = settings::trim(line);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      sections.push_back({settings::trim(line.substr(1, line.find(']') - 1))});
      outer_indent = std::string_view::npos;
    } else if (!sections.empty() && line.find('=') != std::string_view::npos) {
      std::string name = settings::lower_case(settings::trim(take_until(line, '=')));
      if (indent > outer_indent) {
        name.insert(0, outer + '.');
      } else {
        outer = name;
        outer_indent = indent;
      }
      sections.back().values[name] = settings::trim(line);
    }
  }
  return sections;
}

}  // namespace hotstart::net
