#include "adapters/directory/packages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>

#include "base/encoding/text.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/process.hpp"

namespace hotstart::directory {
namespace {

using Names = std::set<std::string>;

constexpr std::size_t kLongestFirstLine = 256;
/// torch gives its checkpoints the same suffix.
constexpr std::size_t kLongestPathFile = 64 << 10;
/// All of a system's packages would set hosts apart that differ only in an editor.
constexpr auto kToolchainWords = std::to_array<std::string_view>(
    {"binutils", "clang", "cuda", "cudnn", "g++", "gcc", "hip", "libstdc++", "llvm", "LLVM", "mesa",
     "neuron", "nvcc", "nvidia", "nvrtc", "opencl", "pocl", "ptxas", "rocm"});

void add_environment(const std::filesystem::path& prefix, Names& directories) {
  for (const char* const libraries : {"lib", "lib64", "local/lib"}) {
    for (const std::string& python : names_in(prefix / libraries)) {
      if (!python.starts_with("python3")) continue;
      directories.insert(prefix / libraries / python / "site-packages");
      directories.insert(prefix / libraries / python / "dist-packages");
    }
  }
  directories.insert(prefix / "conda-meta");
}

/// The directory that the `direct_url.json` of an editable install names.
std::optional<std::string> project_of(const std::string& json) {
  constexpr std::string_view kScheme = "\"file://";
  const std::size_t start = json.find(kScheme);
  if (start == std::string::npos || json.find("\"editable\"") == std::string::npos) return {};
  std::string path;
  for (std::size_t i = start + kScheme.size(); json.at(i) != '"'; i += json[i] == '%' ? 3 : 1) {
    path +=
        json[i] == '%' ? static_cast<char>(std::stoi(json.substr(i + 1, 2), nullptr, 16)) : json[i];
  }
  return path;
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

bool is_python(const std::filesystem::path& program) {
  return program.filename().native().starts_with("python");
}

/// The Python that the program is, or that its `#!` line names by a path.
std::optional<std::string> python_of(const std::string& program) {
  auto path = os::find_program(program, os::search_path());
  if (!path || is_python(*path)) return path;
  const std::string start = os::read_file(*path, kLongestFirstLine).value_or("");
  if (!start.starts_with("#!/")) return std::nullopt;
  const std::string interpreter = start.substr(2, start.find_first_of(" \t\n") - 2);
  return is_python(interpreter) ? std::optional(interpreter) : std::nullopt;
}

/// What pyenv's documented rules choose: a variable, the nearest file, or its default.
std::string pyenv_version(const std::filesystem::path& root) {
  std::optional<std::string> choice = os::environment("PYENV_VERSION");
  auto directory = std::filesystem::absolute(os::environment("PYENV_DIR").value_or("."));
  for (; !choice; directory = directory.parent_path()) {
    choice = os::read_file(directory / ".python-version");
    if (!directory.has_relative_path()) break;
  }
  if (!choice) choice = os::read_file(root / "version");
  return choice ? choice->substr(0, choice->find_first_of(": \t\r\n")) : "";
}

/// pyenv and its like choose the interpreter when it is run. Asking takes as long as restoring
/// thousands of files, so it is left for the cases that are not plain.
std::string prefix_behind_shim(const std::filesystem::path& shim) {
  const std::filesystem::path root = shim.parent_path().parent_path();
  const std::filesystem::path prefix = root / "versions" / pyenv_version(root);
  if (os::status(prefix / "bin" / shim.filename())) return prefix;
  const os::Outcome answer = os::run({.words = {shim, "-Ic", "import sys; print(sys.prefix)"},
                                      .time_limit = std::chrono::minutes(1)});
  return std::string(first_line(answer.out));
}

void add_prefixes_of(const std::string& python, Names& prefixes) {
  namespace fs = std::filesystem;
  const fs::path bin = fs::canonical(fs::absolute(python).parent_path());
  if (bin.filename() == "shims") {
    prefixes.insert(prefix_behind_shim(bin / fs::path(python).filename()));
    return;
  }
  // A virtual environment's python is a link to that of its base, which it usually hides.
  const auto settings = os::read_file(bin.parent_path() / "pyvenv.cfg");
  if (settings) prefixes.insert(bin.parent_path());
  if (!settings || settings->find("include-system-site-packages = true") != std::string::npos) {
    prefixes.insert(fs::canonical(python).parent_path().parent_path());
  }
}

/// Where the packages of Python and conda are recorded.
Names package_directories(const std::string& program) {
  Names prefixes;
  std::optional<std::string> python;
  os::attempt([&] { python = python_of(program); });
  if (!python) {
    // A shell or a launcher may start either.
    python = os::find_program("python3", os::search_path());
    prefixes.insert(".venv");
  }
  if (python) os::attempt([&] { add_prefixes_of(*python, prefixes); });
  for (const char* const variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"}) {
    if (const auto prefix = os::environment(variable)) prefixes.insert(*prefix);
  }
  if (const auto home = os::home_directory()) prefixes.insert(*home / ".local");
  const auto path = pieces_of(os::environment("PYTHONPATH").value_or(""), ':');
  Names directories(path.begin(), path.end());
  for (const std::string& prefix : prefixes) add_environment(prefix, directories);
  return directories;
}

void add_system_packages(Names& packages) {
  const std::string database = os::read_file("/var/lib/dpkg/status").value_or("");
  std::string_view name;
  for (std::string_view rest = database; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const auto value = [&] { return line.substr(line.find(' ') + 1); };
    if (line.starts_with("Package: ")) name = value();
    if (line.starts_with("Status: ") && !line.ends_with(" installed")) name = {};
    if (line.starts_with("Version: ") && is_toolchain_name(name)) {
      packages.insert(fmt::format("{}={}", name, value()));
    }
  }
}

void add_drivers(Names& packages) {
  for (const char* const driver : {"amdgpu", "neuron", "nvidia"}) {
    if (const auto version = os::read_file(fmt::format("/sys/module/{}/version", driver))) {
      packages.insert(fmt::format("{} driver {}", driver, first_line(*version)));
    }
  }
}

}  // namespace

std::vector<std::string> names_in(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  os::attempt([&] { names = os::list_directory(directory); });
  return names;
}

bool is_toolchain_name(std::string_view name) {
  return std::ranges::any_of(kToolchainWords,
                             [&](auto word) { return name.find(word) != std::string_view::npos; });
}

std::vector<std::string> editable_sources(const std::string& program) {
  Names sources;
  for (const std::filesystem::path directory : package_directories(program)) {
    for (const std::string& name : names_in(directory)) {
      os::attempt([&] {
        if (name.ends_with(".dist-info")) {
          const auto json = os::read_file(directory / name / "direct_url.json");
          if (auto project = project_of(json.value_or(""))) sources.insert(std::move(*project));
        }
        if (!name.ends_with(".pth") || os::status(directory / name).value().size > kLongestPathFile)
          return;
        for (const std::string& line : pieces_of(os::read_file(directory / name).value(), '\n')) {
          // One that stays inside, or leads to another environment, is of installed packages.
          if (line.starts_with("..") || (line.starts_with('/') && !line.ends_with("-packages"))) {
            sources.insert(directory / line);
          }
        }
      });
    }
  }
  return {sources.begin(), sources.end()};
}

std::vector<std::string> installed_packages(const std::string& program) {
  Names packages;
  for (const std::string& directory : package_directories(program)) {
    for (const std::string& name : names_in(directory)) {
      if (name.ends_with(".dist-info") || name.ends_with(".egg-info") ||
          (name.ends_with(".json") && directory.ends_with("/conda-meta"))) {
        packages.insert(name);
      }
    }
  }
  os::attempt([&] { add_system_packages(packages); });
  os::attempt([&] { add_drivers(packages); });
  return {packages.begin(), packages.end()};
}

}  // namespace hotstart::directory
