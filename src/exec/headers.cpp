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
  /// The directories of files with an `#include MACRO`.
  std::set<std::string> computing_directories;

  void add_file(const std::string& path) {
    const auto status = peek(path);
    if (!status || status->size > kLargestSource) return;
    const std::string text = os::read_file(path).value_or("");
    const std::string directory = directory_of(path);
    for (const std::string_view keyword : {"include", "import", "embed", "incbin"}) {
      for (std::size_t at = 0; (at = text.find(keyword, at)) != kNone; at += keyword.size()) {
        const std::string_view all = text;
        add_directive(all.substr(0, at), all.substr(at + keyword.size()), directory);
      }
    }
  }

 private:
  void add_directive(std::string_view before, std::string_view after,
                     const std::string& directory) {
    const bool is_test = before.ends_with("__has_");
    const bool is_assembly = before.ends_with('.');
    const bool is_include = before.substr(0, before.find_last_not_of(" \t") + 1).ends_with('#');
    if (!is_test && !is_assembly && !is_include) return;
    if (after.starts_with("_next")) after.remove_prefix(std::string_view("_next").size());
    after.remove_prefix(std::min(after.find_first_not_of(" \t(\\"), after.size()));

    const bool is_quoted = after.starts_with('"');
    if (!is_quoted && !after.starts_with('<')) {
      if (is_include) computing_directories.insert(directory);
      return;
    }
    const std::size_t end = after.find_first_of(is_quoted ? "\"\\\n" : ">\n", 1);
    if (end == kNone || end == 1 || after[end] == '\n') return;
    const std::string first = is_assembly ? "." : directory;
    mentions.insert({std::string(after.substr(1, end - 1)), is_quoted ? first : "", !is_include});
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
}

}  // namespace hotstart::exec
