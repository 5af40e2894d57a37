#include "toolchain/mentions.hpp"

#include <utility>

namespace hotstart::toolchain {

Words Mention::places(const Words& directories, Inputs& inputs) const {
  if (name.starts_with('/')) {
    inputs.spelled_out.push_back(name);
    return {name};
  }
  Words paths;
  if (!first_directory.empty()) paths.push_back(path_in(first_directory, name));
  for (const std::string& directory : directories) paths.push_back(path_in(directory, name));
  return paths;
}

Mentions::Mentions(const Words& options) {
  for (const std::string& line : defined_by(options)) add_text("", line);
  for (const std::string& name :
       option_values(options, {"-include", "--pre-include", "-imacros"})) {
    add('"' + name, ".", false);
  }
}

void Mentions::add_text(const std::string& file, std::string_view text) {
  const std::string directory = directory_of(file);
  for (Tokens& tokens : directives_in(text)) {
    const std::string keyword = std::move(tokens[0].text);
    tokens.erase(tokens.begin());
    if (keyword == "define") {
      macros_.define(tokens);
    } else if (keyword == "if" || keyword == "elif") {
      macros_.note_pieces(tokens);
      tests_.push_back({std::move(tokens), directory});
    } else if (is_one_of(keyword, {"include", "include_next", "import", "embed"})) {
      const std::string_view first = tokens[0].text;
      if (first.size() > 2 && (first[0] == '"' || first[0] == '<')) {
        add(first.substr(0, first.size() - 1), directory, false);
      } else {
        includes_.push_back({std::move(tokens), directory});
      }
    }
  }
}

std::vector<Mention> Mentions::take() { return std::exchange(fresh_, {}); }

void Mentions::follow_all(const std::function<void(const Mention&)>& follow) {
  do {
    while (!fresh_.empty()) {
      for (const Mention& mention : take()) follow(mention);
    }
    expand_tests();
    expand_includes();
  } while (!fresh_.empty());
}

std::set<std::string> Mentions::directories_of(const std::vector<Computed>& directives) {
  std::set<std::string> directories;
  for (const Computed& directive : directives) directories.insert(directive.directory);
  return directories;
}

void Mentions::add(std::string_view name, const std::string& directory, bool is_test) {
  Mention mention{std::string(name.substr(1)), name[0] == '"' ? directory : "", is_test};
  if (known_.insert(mention).second) fresh_.push_back(std::move(mention));
}

void Mentions::expand_tests() {
  const Macros::Names pasted = macros_.tested_by_pasting();
  for (const auto& [condition, directory] : tests_) {
    for (const std::string& name : macros_.tested_by(condition)) add(name, directory, true);
  }
  for (const std::string& directory : directories_of(tests_)) {
    for (const std::string& name : pasted) add(name, directory, true);
  }
}

void Mentions::expand_includes() {
  for (const auto& [operand, directory] : includes_) {
    for (const std::string& name : macros_.included_by(operand)) add(name, directory, false);
  }
}

Words include_directories(const Words& options) {
  return option_values(options, {"-I", "--include-path", "-isystem", "-iquote", "-idirafter"});
}

Words defined_by(const Words& options) {
  Words lines = option_values(options, {"-D", "--define-macro"});
  for (std::string& line : lines) {
    if (line.find('=') == std::string::npos) line += "=1";
    line[line.find('=')] = ' ';
    line.insert(0, "#define ");
  }
  return lines;
}

}  // namespace hotstart::toolchain
