#include "exec/headers.hpp"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <set>
#include <utility>

#include "exec/uncacheable.hpp"

namespace hotstart::exec {
namespace {

// A larger input is data, such as a file for #embed, and is not searched for directives.
constexpr std::uint64_t kLargestSource = 64 << 20;
constexpr auto kNone = std::string_view::npos;

/// A name that a file asks for.
struct Mention {
  std::string name;
  /// Where it is looked for before the search path, if anywhere.
  std::string first_directory;
  /// Whether it matters even if the preprocessor does not list it.
  bool unlisted = false;

  friend auto operator<=>(const Mention&, const Mention&) = default;
};

struct Scan {
  std::set<Mention> mentions;
  /// What `.include` and `.incbin` name. A name that is not spelled out in one piece is empty.
  std::set<std::string> assembled;
  /// The directories of files with an `#include MACRO`.
  std::set<std::string> computing_directories;

  void add_file(const std::string& path) {
    const auto status = peek(path);
    if (!status || !status->is_file() || status->size > kLargestSource) return;
    const std::string text = os::read_file(path).value_or("");
    const std::string directory = directory_of(path);
    for (const std::string_view keyword : {"include", "import", "embed", "incbin"}) {
      for (std::size_t at = 0; (at = text.find(keyword, at)) != kNone; at += keyword.size()) {
        const std::string_view before = std::string_view(text).substr(0, at);
        const std::string_view after = std::string_view(text).substr(at + keyword.size());
        if (!before.ends_with('.')) {
          add_directive(before, after, directory);
        } else if (keyword.starts_with("inc")) {
          add_assembly(before.substr(0, at - 1), after);
        }
      }
    }
  }

 private:
  void add_directive(std::string_view before, std::string_view after,
                     const std::string& directory) {
    const bool is_test = before.ends_with("__has_");
    const bool is_include = before.substr(0, before.find_last_not_of(" \t") + 1).ends_with('#');
    if (!is_test && !is_include) return;
    if (after.starts_with("_next")) after.remove_prefix(std::string_view("_next").size());
    after.remove_prefix(std::min(after.find_first_not_of(" \t(\\"), after.size()));
    const bool is_quoted = after.starts_with('"');
    if (!is_quoted && !after.starts_with('<')) {
      if (is_include) computing_directories.insert(directory);
      return;
    }
    const std::size_t end = after.find_first_of(is_quoted ? "\"\\\n" : ">\n", 1);
    if (end == kNone || end == 1 || after[end] == '\n') return;
    mentions.insert({std::string(after.substr(1, end - 1)), is_quoted ? directory : "", is_test});
  }

  void add_assembly(std::string_view before, std::string_view after) {
    // Unlike a member of a C++ object, a directive starts a statement, perhaps inside a string.
    const bool starts = before.empty() || before.ends_with("\\n") || before.ends_with("\\t") ||
                        std::string_view(" \t\n\";:").find(before.back()) != kNone;
    if (!starts || !starts_with_any(after, {" ", "\t", "\"", "\\"})) return;
    after.remove_prefix(std::min(after.find_first_not_of(" \t"), after.size()));
    if (after.starts_with("\\t")) after.remove_prefix(2);
    if (starts_with_any(after, {"=", "(", "{"})) return;  // An initializer, or a chain of calls.
    const std::string_view quote = after.starts_with('\\') ? "\\\"" : "\"";
    const std::size_t end = after.find_first_of("\"\\\n", quote.size());
    const bool whole =
        after.starts_with(quote) && end != kNone && after.substr(end).starts_with(quote);
    assembled.emplace(whole ? after.substr(quote.size(), end - quote.size()) : "");
  }
};

Words places_of(const Mention& mention, const Words& directories, Inputs& inputs) {
  if (mention.name.starts_with('/')) {
    inputs.spelled_out.push_back(mention.name);
    return {mention.name};
  }
  Words places;
  if (!mention.first_directory.empty()) {
    places.push_back(path_in(mention.first_directory, mention.name));
  }
  for (const std::string& directory : directories) {
    places.push_back(path_in(directory, mention.name));
  }
  return places;
}

/// Works out how the preprocessor came to each file that it read. Files are compared by identity,
/// because a compiler may list a header under another spelling than the one it looked for.
class Replay {
 public:
  Replay(const Words& directories, Inputs& inputs) : directories_(directories), inputs_(inputs) {}

  void add_read_file(const std::string& path) {
    if (!inputs_.add_file(path)) throw Uncacheable("the dependency " + path + " is not a file");
    read_.insert(identity(path));
  }

  [[nodiscard]] bool explains(const std::string& path) const {
    return explained_.contains(identity(path));
  }

  void follow(const Mention& mention) {
    const Words places = places_of(mention, directories_, inputs_);
    // `#include_next` reads several files of one name, so the search goes as far as the last.
    std::size_t tried = mention.unlisted ? places.size() : 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Identity found = identity(places[i]);
      if (!read_.contains(found)) continue;
      explained_.insert(found);
      tried = std::max(tried, i + 1);
    }
    for (std::size_t i = 0; i < tried; ++i) {
      inputs_.look(places[i]);
      inputs_.add_file(places[i] + ".gch");
      inputs_.add_file(places[i] + ".pch");
    }
  }

 private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  static Identity identity(const std::string& path) {
    const auto status = peek(path);
    return status ? Identity(status->device, status->inode) : Identity();
  }

  const Words& directories_;
  Inputs& inputs_;
  std::set<Identity> read_;
  std::set<Identity> explained_;
};

/// Each name by which `directories` could have led to `path`.
Words names_of(const std::string& path, const Words& directories) {
  Words names;
  if (!path.starts_with('/')) names.push_back(path);
  for (const std::string& directory : directories) {
    std::error_code ignored;
    const std::string resolved = std::filesystem::canonical(directory, ignored);
    const std::string plain = std::filesystem::path(directory).lexically_normal();
    for (const std::string& spelling : {directory, resolved, plain}) {
      const std::string prefix = path_in(spelling, "");
      if (!prefix.empty() && path.starts_with(prefix)) names.push_back(path.substr(prefix.size()));
    }
  }
  return names;
}

Scan forced_includes(const Words& arguments) {
  Scan scan;
  for (std::string& name : option_values(arguments, {"-include", "-imacros"})) {
    scan.mentions.insert({std::move(name), "."});
  }
  return scan;
}

/// Where the assembler looks after the working directory.
Words assembler_directories(const Words& arguments, Words directories) {
  Words words = arguments;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("-Wa,")) append(words, split(argument, ","));
  }
  append(directories, option_values(words, {"-I"}));
  return directories;
}

/// Records the files that the assembler includes, and those that they include. False if one of
/// them cannot be found.
bool add_assembled(std::set<std::string> names, const Words& directories, Inputs& inputs) {
  bool complete = !names.contains("");
  for (std::set<std::string> followed{""}; !names.empty();) {
    const std::string name = std::move(names.extract(names.begin()).value());
    if (!followed.insert(name).second) continue;
    Scan nested;
    bool found = false;
    for (const std::string& place : places_of({name, "."}, directories, inputs)) {
      if (!inputs.look(place)) continue;
      found = true;
      nested.add_file(place);
    }
    complete = complete && found && !nested.assembled.contains("");
    names.merge(nested.assembled);
  }
  return complete;
}

/// The sources that no preprocessor reads, and so none lists.
Scan unpreprocessed_sources(const Words& arguments) {
  const Words languages = option_values(arguments, {"-x"});
  const bool any_name = std::ranges::any_of(languages, [](const std::string& language) {
    return language == "assembler" || language.ends_with("cpp-output");
  });
  Scan scan;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const bool is_source =
        any_name || word.ends_with(".s") || word.ends_with(".i") || word.ends_with(".ii");
    if (is_source && i > 0 && arguments[i - 1] != "-o") scan.add_file(word);
  }
  return scan;
}

}  // namespace

Words include_directories(const Words& arguments) {
  return option_values(arguments, {"-I", "-isystem", "-iquote", "-idirafter"});
}

void add_headers(const Words& read, const Words& directories, const Words& arguments,
                 Inputs& inputs) {
  const std::set<std::string> files(read.begin(), read.end());
  Replay replay(directories, inputs);
  Scan scan = forced_includes(arguments);
  for (const std::string& path : files) {
    replay.add_read_file(path);
    scan.add_file(path);
  }
  for (const Mention& mention : scan.mentions) replay.follow(mention);
  scan.assembled.merge(unpreprocessed_sources(arguments).assembled);
  if (!add_assembled(scan.assembled, assembler_directories(arguments, directories), inputs)) {
    throw Uncacheable(
        "cannot tell which file an .incbin or .include reads; spell out its name in one string");
  }

  scan.computing_directories.insert("");
  for (const std::string& path : files) {
    if (replay.explains(path) || std::ranges::find(arguments, path) != arguments.end()) continue;
    for (const std::string& name : names_of(path, directories)) {
      for (const std::string& first : scan.computing_directories) replay.follow({name, first});
    }
  }
}

void guess_headers(const Words& arguments, Inputs& inputs) {
  Words words = arguments;
  for (const std::string& argument : arguments) {  // It may be a shell's command.
    if (argument.find(' ') != kNone) append(words, unquote(argument));
  }
  const Words directories = include_directories(words);

  Scan scan = forced_includes(words);
  std::set<std::string> scanned;
  const auto add = [&](const std::string& path) {
    // By their real names, or two headers that include each other through `..` would never end.
    if (scanned.insert(std::filesystem::canonical(path)).second) scan.add_file(path);
  };
  for (const std::string& word : words) {
    if (inputs.present.contains(word)) add(word);
  }
  std::set<Mention> followed;
  while (!scan.mentions.empty()) {
    const Mention mention = std::move(scan.mentions.extract(scan.mentions.begin()).value());
    if (!followed.insert(mention).second) continue;
    for (const std::string& place : places_of(mention, directories, inputs)) {
      if (inputs.look(place)) add(place);
    }
  }
  add_assembled(scan.assembled, assembler_directories(words, directories), inputs);
}

}  // namespace hotstart::exec
