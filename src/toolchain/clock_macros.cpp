#include "toolchain/clock_macros.hpp"

#include "toolchain/directives.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {

ClockMacros::ClockMacros(const Words& options) : names_{"__DATE__", "__TIME__", "__TIMESTAMP__"} {
  const Words lines = defined_by(options);
  for (const std::string& line : lines) {
    std::erase_if(names_,
                  [&](const auto& name) { return line.starts_with("#define " + name + ' '); });
  }
  for (const std::string& line : lines) check("an option", line);
}

void ClockMacros::check(const std::string& file, std::string_view text) const {
  for (const std::string& name : names_) {
    if (!has_word(text, name)) continue;
    throw Uncacheable((file.empty() ? "the source" : file) + " mentions " + name +
                      ", which changes with time; give it a value with -D");
  }
}

}  // namespace hotstart::toolchain
