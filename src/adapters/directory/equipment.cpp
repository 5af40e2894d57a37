#include "adapters/directory/equipment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "adapters/directory/packages.hpp"
#include "base/encoding/checksum.hpp"
#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "core/key/file_digest.hpp"
#include "hotstart/detail/build_id.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/toolchain.hpp"
#include "toolchain/words.hpp"

namespace hotstart::directory {
namespace {

namespace fs = std::filesystem;
using toolchain::is_one_of;

constexpr std::string_view kSeparators = "=:,;!()[]{}<>|&\"'`\t\n";
constexpr std::size_t kLongestScript = 64 << 10;
/// To go through more names would delay a job's start by seconds.
constexpr std::size_t kMostNames = 500'000;

/// A project's logs and results lie among these, and change with each job.
bool is_source(const fs::path& path) {
  return is_one_of(
      path.extension().native(),
      {".py",  ".pyx", ".pxd", ".so",  ".c",    ".cc",  ".cpp",   ".cxx",    ".cu",  ".cuh",
       ".cl",  ".h",   ".hh",  ".hpp", ".hxx",  ".hip", ".inc",   ".inl",    ".ipp", ".tcc",
       ".def", ".ptx", ".ll",  ".bc",  ".mlir", ".j2",  ".jinja", ".jinja2", ".in",  ".tpl"});
}

/// Of the first paragraph of a file, the lines that give one of `names`, or the first without any.
std::string facts_in(const fs::path& path, std::initializer_list<std::string_view> names = {}) {
  std::string facts;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (names.size() == 0) return line;
    if (is_one_of(line.substr(0, line.find_first_of("\t:")), names)) facts += line + ';';
  }
  return facts;
}

std::string content_of(const fs::path& path) {
  return std::string(wire::bytes_of(key::state_of(File(path)).digest));
}

/// A toolkit has gigabytes, which each new container would have to read. So a binary that has a
/// build id is known by that.
std::string identity_of(const fs::path& path, std::uint64_t size) {
  if (const std::string id = detail::build_id_of(path); !id.empty()) {
    return fmt::format("{} {}", size, id);
  }
  // An installer writes the environment's place into the first line of a package's command.
  if (os::read_file(path, 2) == "#!") {
    const std::string script = os::read_file(path).value_or("");
    std::string_view rest = script;
    if (take_until(rest, '\n').find("python") != std::string_view::npos) {
      return std::to_string(checksum(rest).low);
    }
  }
  return content_of(path);
}

/// The programs of several places, of which each is read once.
class Survey {
 public:
  explicit Survey(fs::path root) : root_(std::move(root)) {}

  /// With the libraries of its prefix, if it is a `bin`. Of equal names, the first counts.
  void add_directory(const std::string& place, const fs::path& directory) {
    std::error_code absent;
    const fs::path real = fs::canonical(directory, absent);
    if (absent) return;
    const auto [known, is_new] = directories_.try_emplace(real);
    for (const std::string& name : is_new ? names_in(real) : std::vector<std::string>()) {
      if (!is_system(real) || is_toolchain_name(name)) add_to(known->second, real / name);
    }
    places_[place].insert(known->second.begin(), known->second.end());
    if (real.filename() != "bin") return;
    if (!is_system(real)) add_sources(place, real.parent_path() / "include");
    for (const char* const libraries : {"lib", "lib64"}) {
      const fs::path beside = real.parent_path() / libraries;
      if (!fs::equivalent(beside, real, absent)) add_directory(place, beside);
    }
  }

  /// The sources and headers below `directory`. Where it is does not count.
  void add_sources(const std::string& place, const fs::path& directory) {
    std::error_code absent;
    const fs::path real = fs::canonical(directory, absent);
    if (absent || real == root_ / "usr/include") return;
    if (const std::string& digest = digest_of_tree(real, real.filename() == "include");
        !digest.empty()) {
      places_[place].emplace("sources " + digest, "");
    }
  }

  /// If `variable` is a search path for headers or modules, the sources that it leads to.
  bool add_search_path(const std::string& place, const std::string& variable,
                       const std::string& value) {
    if (!is_one_of(variable, {"CPATH", "PYTHONPATH"}) && !variable.ends_with("_INCLUDE_PATH"))
      return false;
    for (const std::string& directory : pieces_of(value.empty() ? "" : value + ':', ':'))
      add_sources(place, directory.empty() ? "." : directory);
    return true;
  }

  /// What the text of a script or of a settings file names.
  void add_named_in(const std::string& place, const std::string& path) {
    os::attempt([&] {
      if (!os::status(path).value_or(os::Status{}).is_file()) return;
      const std::string text = os::read_file(path, kLongestScript).value();
      if (text.find('\0') == std::string::npos) add_named(place, text);
    });
  }

  /// The programs, and the prefixes of some, that `text` names. With `only_in_bin`, a program
  /// elsewhere is taken for one of the job's own scripts, as is one with a relative path.
  void add_named(const std::string& place, std::string text, bool only_in_bin = false) {
    for (std::string word : toolchain::split(text, " \t\n;")) {
      std::erase_if(word, [](char c) { return c == '"' || c == '\''; });
      if (const std::size_t equals = word.find('='); equals != std::string::npos)
        add_search_path(place, word.substr(0, equals), word.substr(equals + 1));
    }
    std::ranges::replace_if(
        text, [](char c) { return kSeparators.find(c) != std::string::npos; }, ' ');
    const toolchain::Words words = pieces_of(text, ' ');
    for (const std::string& directory : toolchain::include_directories(words)) {
      add_sources(place, directory);
    }
    for (const std::string& word : words) {
      const bool is_path = word.find('/') != std::string::npos;
      if (is_path && word != "/" && word != "//") add_directory(place, fs::path(word) / "bin");
      if (!is_path && !is_toolchain_name(word)) continue;
      std::error_code absent;
      const fs::path real =
          fs::canonical(os::find_program(word, os::search_path()).value_or(""), absent);
      const fs::path directory = real.parent_path();
      if (absent || (is_system(directory) && !is_toolchain_name(real.filename().native())))
        continue;
      const bool is_in_bin = directory.filename() == "bin";
      if (is_in_bin || (!only_in_bin && word.starts_with('/'))) add_to(places_[place], real);
      if (is_in_bin) add_directory(place, directory);
    }
  }

  [[nodiscard]] std::vector<std::string> digests() const {
    std::vector<std::string> rows;
    for (const auto& [place, programs] : places_) {
      std::string all;
      for (const auto& [name, content] : programs) {
        wire::put_string(all, name);
        wire::put_string(all, content);
      }
      if (!all.empty()) rows.push_back(place + '=' + wire::hex(wire::bytes_of(checksum(all))));
    }
    return rows;
  }

 private:
  using Contents = std::map<std::string, std::string>;

  /// All of these would set hosts apart that differ only in an editor.
  [[nodiscard]] bool is_system(const fs::path& directory) const {
    const std::string name = directory.lexically_relative(root_);
    return is_one_of(name, {"bin", "sbin", "usr/bin", "usr/sbin", "usr/games"}) ||
           name.starts_with("lib") || name.starts_with("usr/lib/x86_64-") ||
           name.starts_with("usr/lib/aarch64-") || is_one_of(name, {"usr/lib", "usr/lib64"});
  }

  /// Empty if it has no sources. Each directory is read once, which also ends a cycle of links.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as a path is long.
  const std::string& digest_of_tree(const fs::path& real, bool takes_all) {
    const auto [known, is_new] = trees_.try_emplace({real, takes_all});
    std::vector<std::string> names = is_new ? names_in(real) : std::vector<std::string>();
    if (std::ranges::count(names, "CACHEDIR.TAG") != 0) names.clear();
    names_ += names.size();
    if (names_ > kMostNames) return known->second = os::random_name();
    std::ranges::sort(names);
    std::string all;
    for (const std::string& name : names) {
      // An environment's packages count by their versions.
      if (name.starts_with('.') || is_one_of(name, {"__pycache__", "site-packages"})) continue;
      std::string digest;
      const bool is_read = os::attempt([&] {
        const os::Status status = os::status(real / name).value_or(os::Status{});
        if (status.is_directory()) {
          digest = digest_of_tree(fs::canonical(real / name), takes_all || name == "include");
        } else if (status.is_file() && (takes_all || is_source(name))) {
          digest = name.ends_with(".so") ? identity_of(real / name, status.size)
                                         : content_of(real / name);
        }
      });
      if (!is_read) digest = "unreadable on " + os::host_name();
      if (!digest.empty()) all += name + '/' + digest;
    }
    if (!all.empty()) known->second = wire::hex(wire::bytes_of(checksum(all)));
    return known->second;
  }

  static void add_to(Contents& contents, const fs::path& path) {
    const std::string name = path.filename();
    const bool is_read = os::attempt([&] {
      const os::Status status = os::status(path).value_or(os::Status{});
      if (!status.is_file()) return;
      if ((status.mode & 0111) == 0 && name.find(".so") == std::string::npos) return;
      contents.emplace(name, identity_of(path, status.size));
    });
    // It may still be run.
    if (!is_read) contents.emplace(name, "unreadable on " + os::host_name());
  }

  fs::path root_;
  std::map<fs::path, Contents> directories_;
  std::map<std::string, Contents> places_;
  std::map<std::pair<fs::path, bool>, std::string> trees_;
  std::size_t names_ = 0;
};

}  // namespace

std::vector<std::string> device_models(const fs::path& root) {
  std::set<std::string> models;
  // Display controllers, co-processors and accelerators.
  for (const std::string& name : names_in(root / "sys/bus/pci/devices")) {
    const fs::path device = root / "sys/bus/pci/devices" / name;
    const std::string kind = facts_in(device / "class");
    const std::string vendor = facts_in(device / "vendor");
    // TPUs and Neuron's chips are of no such class.
    if (kind.starts_with("0x03") || kind.starts_with("0x0b40") || kind.starts_with("0x12") ||
        (is_one_of(vendor, {"0x1ae0", "0x1d0f"}) && !kind.starts_with("0x01") &&
         !kind.starts_with("0x02") && !kind.starts_with("0x07"))) {
      models.insert(vendor + ':' + facts_in(device / "device"));
    }
  }
  for (const std::string& name : names_in(root / "proc/driver/nvidia/gpus")) {
    models.insert(facts_in(root / "proc/driver/nvidia/gpus" / name / "information", {"Model"}));
  }
  // A sandbox, or WSL, may have the device but show neither of those.
  const auto has = [&](const char* device) {
    return os::status(root / "dev" / device).has_value();
  };
  if (models.empty() && (has("nvidiactl") || has("dxg") || has("kfd"))) {
    os::Outcome answer{.status = 1};
    os::attempt([&] {
      answer = os::run({.words = {"nvidia-smi", "--query-gpu=name", "--format=csv,noheader"},
                        .time_limit = std::chrono::seconds(10)});
    });
    const std::string names = answer.status == 0 ? answer.out : "a GPU of " + os::host_name();
    for (std::string& name : pieces_of(names, '\n')) models.insert(std::move(name));
  }
  // Which of several models the job gets, its variables decide.
  const bool is_mixed = std::ranges::any_of(models, [&](const std::string& model) {
    const auto is_same_make = [&](const std::string& other) {
      return other.starts_with(model.substr(0, 6));
    };
    return std::ranges::count_if(models, is_same_make) > 1;
  });
  for (const std::string& name :
       is_mixed ? os::environment_names("") : std::vector<std::string>()) {
    if (name.ends_with("_VISIBLE_DEVICES") || name == "ZE_AFFINITY_MASK") {
      models.insert(name + '=' + os::environment(name.c_str()).value_or(""));
    }
  }
  models.insert(toolchain::cpu_model(root / "proc/cpuinfo"));
  return {models.begin(), models.end()};
}

std::vector<std::string> reachable_programs(const std::vector<std::string>& command,
                                            const fs::path& root) {
  Survey survey(root);
  for (const std::string& name : os::environment_names("")) {
    const std::string value = os::environment(name.c_str()).value_or("");
    if (is_one_of(name, {"PATH", "LD_LIBRARY_PATH", "COMPILER_PATH"})) {
      for (const std::string& directory : pieces_of(value, ':')) {
        survey.add_directory(name, directory);
      }
    } else if (!survey.add_search_path(name, name, value) &&
               !is_one_of(name, {"_", "HOME", "OLDPWD", "PWD", "SHELL"})) {
      survey.add_named(name, value);
      if (!toolchain::is_virtual(value)) survey.add_named_in(name, value);
    }
  }
  for (const std::string& word : command) {
    survey.add_named("command", word, &word == command.data());
    // It may be a line for a shell.
    toolchain::Words names = toolchain::split(word, " ");
    if (names.size() > 1) names.push_back(word);
    for (std::string& name : names) {
      if (name.starts_with('-')) name.erase(0, name.find('=') + 1);
      survey.add_named_in("command", name.substr(name.starts_with('@') ? 1 : 0));
    }
  }
  for (const std::string& directory : toolchain::include_directories(command)) {
    survey.add_sources("command", directory);
  }
  for (const std::string& directory : editable_sources(command.at(0))) {
    survey.add_sources("editable installs", directory);
  }
  survey.add_directory("/usr/local", root / "usr/local/bin");
  for (const std::string parent : {"opt/", "usr/local/"}) {
    for (const std::string& name : names_in(root / parent)) {
      survey.add_directory('/' + parent + name, root / parent / name / "bin");
    }
  }
  return survey.digests();
}

}  // namespace hotstart::directory
