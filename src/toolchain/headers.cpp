#include "toolchain/headers.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "toolchain/assembly.hpp"
#include "toolchain/clock_macros.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/twin_headers.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

/// What the sources and headers of one command ask for.
struct Scan {
  explicit Scan(const Words& arguments) : mentions(arguments), clock(arguments) {}

  void add_file(const std::string& path) {
    // A wrapper's arguments name programs and libraries too, whose strings are no directives.
    if (starts_with_any(os::read_file(path, 8).value_or(""), {"\177ELF", "!<arch>\n"})) return;
    const std::string text = read_source(path);
    clock.check(path, text);
    mentions.add_text(path, text);
    assembled.merge(assembled_by(text));
  }

  Mentions mentions;
  ClockMacros clock;
  std::set<std::string> assembled;
};

/// Works out how the preprocessor came to each file that it read. Files are compared by identity,
/// because a compiler may list a header under another spelling than the one it looked for.
class Replay {
 public:
  Replay(const Words& directories, Inputs& inputs) : directories_(directories), inputs_(inputs) {}

  void add_read_file(const std::string& path) {
    if (!inputs_.add_file(path)) throw Uncacheable("the dependency " + path + " is not a file");
    read_.insert(identity(path));
    met_.emplace(identity(path), path);
  }

  /// A compiler does not list a header that it takes for one which it has read.
  void refuse_twins() const {
    Words paths;
    for (const auto& [file, path] : met_) paths.push_back(path);
    for (const Words& twins : twins_among(paths)) {
      if (std::ranges::any_of(twins,
                              [&](const auto& path) { return read_.contains(identity(path)); }))
        throw Uncacheable(twins[0] + " and " + twins[1] + " are equal, and may be read only once");
    }
  }

  [[nodiscard]] bool explains(const std::string& path) const {
    return explained_.contains(identity(path));
  }

  void follow(const Mention& mention) {
    const Words places = mention.places(directories_, inputs_);
    // `#include_next` reads several files of one name, so the search goes as far as the last.
    std::size_t tried = mention.is_test ? places.size() : 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Identity found = identity(places[i]);
      if (found != Identity() && peek(places[i]).value_or(os::Status{}).is_file())
        met_.emplace(found, places[i]);
      if (!read_.contains(found)) continue;
      explained_.insert(found);
      tried = std::max(tried, i + 1);
    }
    for (std::size_t i = 0; i < tried; ++i) {
      inputs_.look(places[i]);
      inputs_.look(places[i] + ".gch");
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
  std::map<Identity, std::string> met_;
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

}  // namespace

void add_headers(const Words& read, const Words& directories, const Words& arguments,
                 Inputs& inputs, const std::function<std::string()>& predefined) {
  const std::set<std::string> files(read.begin(), read.end());
  Replay replay(directories, inputs);
  Scan scan(arguments);
  for (const std::string& path : files) {
    replay.add_read_file(path);
    scan.add_file(path);
  }
  scan.mentions.expand_tests();
  if (!scan.mentions.identifiers().empty()) {
    scan.mentions.add_text("", predefined ? predefined() : "#define linux 1\n#define unix 1\n");
    scan.mentions.expand_tests();
  }
  try {
    scan.mentions.expand_includes();
  } catch (const Uncacheable&) {
    // What these led to is among the files that were read, whose names are worked out below.
  }
  for (const Mention& mention : scan.mentions.take()) replay.follow(mention);
  add_assembled(std::move(scan.assembled), arguments, directories, inputs);

  std::set<std::string> first_directories = scan.mentions.computing_directories();
  first_directories.insert("");
  for (const std::string& path : files) {
    if (replay.explains(path) || std::ranges::find(arguments, path) != arguments.end()) continue;
    for (const std::string& name : names_of(path, directories)) {
      for (const std::string& first : first_directories) replay.follow({name, first});
    }
  }
  replay.refuse_twins();
}

}  // namespace hotstart::toolchain
