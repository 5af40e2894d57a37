#include "adapters/opencl/builtins.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include "hotstart/error.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::opencl {
namespace {

namespace fs = std::filesystem;
using Directories = std::vector<fs::path>;

const auto kLoadedAt = std::chrono::system_clock::now();

/// The directories that the library's texts name, where `mark` stands for their end `tail`. A
/// compiler may have joined such a text to the one before it, so each possible start is tried.
Directories spelled_out(std::string_view code, const fs::path& library, std::string_view mark,
                        std::string_view tail) {
  Directories found;
  for (std::size_t end = 0; (end = code.find(mark, end + 1)) != std::string_view::npos;) {
    for (std::size_t start = code.rfind('\0', end) + 1; start < end; ++start) {
      const std::string_view head = code.substr(start, end - start);
      if (!head.starts_with('/') && !head.starts_with("..")) continue;
      std::error_code absent;
      fs::path path = fs::canonical(library.parent_path() / std::string(head).append(tail), absent);
      if (absent || !fs::is_directory(path, absent)) continue;
      if (std::ranges::count(found, path) == 0) found.push_back(std::move(path));
      break;
    }
  }
  return found;
}

struct Places {
  Directories own;
  /// Each has a folder for every version of clang.
  Directories of_clang;
};

Places places_named_by(const std::string& library) {
  std::ostringstream stream;
  stream << std::ifstream(library).rdbuf();
  const std::string code = std::move(stream).str();
  Places places{spelled_out(code, library, "/share/pocl", "/share/pocl"), {}};
  if (places.own.empty()) places.own = spelled_out(code, library, "/clc/", "/clc");
  for (const auto& [mark, tail] : {std::pair("/clang/", "/clang"),
                                   {"/bin/clang", "/lib/clang"},
                                   {"/bin/clang", "/lib64/clang"}}) {
    std::ranges::move(spelled_out(code, library, mark, tail), std::back_inserter(places.of_clang));
  }
  return places;
}

/// Each place's files, in the order of their names.
std::vector<fs::path> files_in(const Places& places) {
  std::vector<fs::path> files;
  const auto add = [&](const auto& listing, std::string_view prefix) {
    std::set<fs::path> sorted;
    for (const fs::directory_entry& item : listing) {
      if (item.path().filename().native().starts_with(prefix) && item.is_regular_file()) {
        sorted.insert(item.path());
      }
    }
    files.insert(files.end(), sorted.begin(), sorted.end());
  };
  for (const fs::path& place : places.own) add(fs::recursive_directory_iterator(place), "");
  for (const fs::path& place : places.of_clang) {
    for (const fs::path& version : std::set<fs::path>(fs::directory_iterator(place), {})) {
      std::error_code absent;
      add(fs::directory_iterator(version / "include", absent), "opencl-c");
    }
  }
  return files;
}

bool is_newer_than_this_process(const fs::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) != 0 ||
         std::chrono::seconds(status.st_ctim.tv_sec) +
                 std::chrono::nanoseconds(status.st_ctim.tv_nsec) >
             kLoadedAt.time_since_epoch();
}

}  // namespace

Builtins builtins_of(const std::string& library) try {
  const std::string name = fs::path(library).filename();
  if (!name.starts_with("libpocl") && !name.starts_with("libMesa") &&
      !name.starts_with("libRusticl")) {
    return {};
  }
  static auto* const known = new Memo<std::string, Places>(16);
  const auto places = known->get_or_compile(library, [&] { return places_named_by(library); });
  if (places->own.empty())
    return {"unknown", "the headers and the bitcode of " + name + " were not found"};

  Builtins builtins;
  std::vector<Value> files;
  for (const fs::path& path : files_in(*places)) {
    files.push_back(Value::list({path.filename().string(), File(path)}));
    // A driver reads its headers for each program, but keeps its bitcode.
    if (path.extension() != ".h" && is_newer_than_this_process(path)) {
      builtins.obstacle = path.string() + " has changed since this process started";
    }
  }
  builtins.files = Value::list(files);
  return builtins;
} catch (const std::exception& error) {
  return {"unknown", error.what()};
}

}  // namespace hotstart::opencl
