#include "toolchain/libraries.hpp"

#include <elf.h>
#include <link.h>

#include <climits>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/os/process.hpp"
#include "toolchain/preload.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

constexpr std::string_view kThinArchive = "!<thin>\n";

/// The linker's own directories, which come after those of its command line.
Words default_directories(const Words& given) {
  Words directories;
  for (const std::string& directory : given) {
    const std::string_view name = file_name(directory);
    if (name.find("-linux-") != std::string_view::npos) {
      directories.push_back(path_in("/usr/local/lib", name));
    }
  }
  directories.insert(directories.end(), {"/usr/local/lib64", "/usr/local/lib"});
  return directories;
}

class Link {
 public:
  Link(const Words& command, Inputs& inputs)
      : directories_(option_values(command, {"-L", "--library-path"})), inputs_(inputs) {
    append(directories_, default_directories(directories_));
  }

  bool add_library(const std::string& name) {
    if (name.starts_with(':')) return add(inputs_.search(directories_, {name.substr(1)}));
    // Options decide which kind the linker takes, so both are searched for until it has an archive.
    const auto shared = inputs_.search(directories_, {"lib" + name + ".so", "lib" + name + ".a"});
    if (wants_archives) add(inputs_.search(directories_, {"lib" + name + ".a"}));
    return add(shared);
  }

  bool add(const std::optional<std::string>& path) {
    if (!path || !inputs_.add_file(*path)) return false;
    if (seen_.insert(std::filesystem::canonical(*path)).second) pending_.push_back(*path);
    return true;
  }

  void follow_references() {
    while (!pending_.empty()) {
      const std::string path = std::move(pending_.back());
      pending_.pop_back();
      const std::string start = os::read_file(path, kThinArchive.size()).value_or("");
      if (start == kThinArchive) {
        add_members(path);
      } else if (!starts_with_any(start, {ELFMAG, "!<arch>", "BC"})) {
        add_script(path);
      }
    }
  }

  bool wants_archives = false;

 private:
  // The table of names has one line for each member, which ends in a slash.
  void add_members(const std::string& archive) {
    for (const std::string& line : split(os::read_file(archive).value_or(""), "\n")) {
      if (line.ends_with('/')) add(path_in(directory_of(archive), line.substr(0, line.size() - 1)));
    }
  }

  void add_script(const std::string& script) {
    for (const std::string& word : split(os::read_file(script).value_or(""), " \t\n(),;\"")) {
      if (word.starts_with("-l")) {
        add_library(word.substr(2));
      } else if (word.starts_with('/')) {
        if (add(word)) inputs_.spelled_out.push_back(word);
      } else if (!add(path_in(directory_of(script), word)) && !add(word)) {
        for (const std::string& directory : directories_) add(path_in(directory, word));
      }
    }
  }

  Words directories_;
  Inputs& inputs_;
  std::set<std::string> seen_;
  Words pending_;
};

}  // namespace

std::string dynamic_loader_of(const std::string& path) {
  const os::Fd file = os::open_for_reading(path);
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  if (!file || file.read_at(0, &header, sizeof(header)) != sizeof(header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof(segment)) {
    return {};
  }
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    file.read_at(header.e_phoff + (i * sizeof(segment)), &segment, sizeof(segment));
    if (segment.p_type != PT_INTERP) continue;
    std::string loader(PATH_MAX, '\0');
    file.read_at(segment.p_offset, loader.data(), loader.size() - 1);
    loader.resize(loader.find('\0'));
    return loader;
  }
  return {};
}

void add_program(const std::string& path, Inputs& inputs) {
  if (!inputs.add_file(path)) throw Uncacheable("the program " + path + " is not a file");
  const std::string loader = dynamic_loader_of(path);
  if (loader.empty()) return;
  const os::Outcome list =
      os::run({{loader, "--list", std::filesystem::canonical(path)}, without_preload()});
  if (list.status != 0) throw Uncacheable("cannot list the libraries of " + path + ": " + list.err);

  const Words first = split(os::variable("LD_LIBRARY_PATH").value_or(""), ":");
  for (const std::string& line : split(list.out, "\t\n")) {
    // Either "name => path (address)" or "path (address)".
    const std::size_t arrow = line.find(" => ");
    const std::size_t start = arrow == std::string::npos ? 0 : arrow + 4;
    inputs.add_file(line.substr(start, line.rfind(" (0x") - start));
    if (start != 0) inputs.search(first, {line.substr(0, arrow)});
  }
}

Words add_linked_libraries(const Words& command, Inputs& inputs) {
  Link link(command, inputs);
  for (std::size_t i = 1; i < command.size(); ++i) {
    if (starts_with_any(command[i], {"-static", "-Bstatic", "-dn"})) link.wants_archives = true;
    if (command[i - 1] != "-o") link.add(command[i]);
  }
  for (const std::string& script : option_values(command, {"-T", "--script"})) link.add(script);
  Words missing;
  for (const std::string& name : option_values(command, {"-l", "--library="})) {
    if (!link.add_library(name)) missing.push_back(name);
  }
  link.follow_references();
  return missing;
}

}  // namespace hotstart::toolchain
