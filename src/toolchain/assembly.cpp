#include "toolchain/assembly.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "toolchain/mentions.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

/// Nothing if what lies between `before` and `after` is no directive.
std::optional<std::string> operand_of(std::string_view before, std::string_view after) {
  // Unlike a member of a C++ object, a directive starts a statement, perhaps inside a string.
  const bool starts = before.empty() || before.ends_with("\\n") || before.ends_with("\\t") ||
                      std::string_view(" \t\n\";:").find(before.back()) != std::string_view::npos;
  if (!starts || !starts_with_any(after, {" ", "\t", "\"", "\\"})) return std::nullopt;
  after.remove_prefix(std::min(after.find_first_not_of(" \t"), after.size()));
  if (after.starts_with("\\t")) after.remove_prefix(2);
  // An initializer, or a chain of calls.
  if (starts_with_any(after, {"=", "(", "{"})) return std::nullopt;
  const std::string_view quote = after.starts_with('\\') ? "\\\"" : "\"";
  const std::size_t end = after.find_first_of("\"\\\n", quote.size());
  const bool whole = after.starts_with(quote) && end != std::string_view::npos &&
                     after.substr(end).starts_with(quote);
  return std::string(whole ? after.substr(quote.size(), end - quote.size()) : "");
}

Words unpreprocessed_sources(const Words& arguments) {
  const Words languages = option_values(arguments, {"-x"});
  const bool any_name = std::ranges::any_of(languages, [](const std::string& language) {
    return language == "assembler" || language.ends_with("cpp-output");
  });
  Words sources;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const bool is_source =
        any_name || word.ends_with(".s") || word.ends_with(".i") || word.ends_with(".ii");
    if (is_source && i > 0 && arguments[i - 1] != "-o") sources.push_back(word);
  }
  return sources;
}

/// Where the assembler is told to look after the working directory.
Words assembler_directories(const Words& arguments) {
  Words words = arguments;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("-Wa,")) append(words, split(argument, ","));
  }
  return option_values(words, {"-I"});
}

}  // namespace

std::set<std::string> assembled_by(std::string_view text) {
  std::set<std::string> names;
  for (const std::string_view word : {".include", ".incbin", ".INCLUDE", ".INCBIN"}) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
      auto name = operand_of(text.substr(0, at), text.substr(at + word.size()));
      if (name) names.insert(std::move(*name));
    }
  }
  return names;
}

void add_assembled(std::set<std::string> names, const Words& arguments, Words directories,
                   Inputs& inputs) {
  append(directories, assembler_directories(arguments));
  const auto scan = [&](const std::string& path) {
    scan_file(path, [&](std::string_view text) { names.merge(assembled_by(text)); });
  };
  for (const std::string& path : unpreprocessed_sources(arguments)) {
    if (peek(path).value_or(os::Status{}).is_file()) scan(path);
  }
  for (std::set<std::string> followed; !names.empty();) {
    const Mention mention{std::move(names.extract(names.begin()).value()), "."};
    if (!followed.insert(mention.name).second) continue;
    bool found = false;
    for (const std::string& place : mention.places(directories, inputs)) {
      if (mention.name.empty() || !inputs.look(place)) continue;
      found = true;
      scan(place);
    }
    if (!found) {
      throw Uncacheable(
          "cannot tell which file an .incbin or .include reads; spell out its name in one string");
    }
  }
}

}  // namespace hotstart::toolchain
