#include "adapters/nvrtc/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "base/encoding/text.hpp"
#include "hotstart/detail/build_id.hpp"
#include "hotstart/error.hpp"

namespace hotstart::nvrtc {
namespace {

using Path = std::filesystem::path;

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::vector<Path> likely_directories() {
  std::vector<Path> directories;
  for (const std::string& directory : pieces_of(variable("LD_LIBRARY_PATH"), ':')) {
    if (!directory.empty()) directories.emplace_back(directory);
  }
  for (const char* const name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const Path root = variable(name); !root.empty()) {
      directories.insert(directories.end(), {root / "lib64", root / "lib"});
    }
  }
  directories.push_back(Path(HOTSTART_NVRTC_LIBRARY).parent_path());
  directories.emplace_back("/usr/local/cuda/lib64");
  return directories;
}

detail::LoadedLibrary on_disk(const Path& path) {
  return {std::filesystem::absolute(path), detail::build_id_of(path)};
}

detail::LoadedLibrary find_library(const Path& given) {
  if (!given.empty()) {
    if (!is_file(given)) throw UsageError("Source::library names no file: " + given.string());
    return on_disk(given);
  }
  if (auto loaded = detail::library_named("libnvrtc.so"); !loaded.path.empty()) return loaded;
  const Path soname = Path(HOTSTART_NVRTC_LIBRARY).filename();
  for (const Path& directory : likely_directories()) {
    if (is_file(directory / soname)) return on_disk(directory / soname);
  }
  if (void* const handle = dlopen(soname.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    return detail::library_at(dlsym(handle, "nvrtcVersion"));
  }
  throw UsageError("cannot find " + soname.string() +
                   "; install the CUDA toolkit, or name it in CUDA_HOME, LD_LIBRARY_PATH or "
                   "Source::library");
}

}  // namespace

Library::Library(const Path& given) {
  detail::LoadedLibrary found = find_library(given);
  path_ = std::move(found.path);
  build_id_ = std::move(found.build_id);
}

Value Library::identity() const {
  return build_id_.empty() ? Value(File(path_)) : Value(build_id_);
}

std::string Library::load() {
  handle_ = dlopen(path_.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (handle_ == nullptr) throw Error(std::string("cannot load NVRTC: ") + dlerror());
  if (detail::library_at(address("nvrtcVersion")).build_id != build_id_) {
    return path_.string() + " has been replaced while this process was running";
  }
  return load_builtins();
}

// NVRTC asks the loader for its built-in headers and device library by name alone. That fails
// outside the loader's path, or finds those of another release, unless its own are loaded first.
std::string Library::load_builtins() const {
  int major = 0;
  int minor = 0;
  HOTSTART_NVRTC(*this, nvrtcVersion)(&major, &minor);
  const std::string name =
      "libnvrtc-builtins.so." + std::to_string(major) + '.' + std::to_string(minor);
  std::error_code ignored;
  Path own = path_.parent_path() / name;
  if (!is_file(own)) own = std::filesystem::canonical(path_, ignored).parent_path() / name;
  if (!is_file(own)) return {};

  const detail::LoadedLibrary loaded = detail::library_named(name);
  if (loaded.path.empty()) {
    dlopen(own.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  } else if (loaded.build_id != detail::build_id_of(own)) {
    return "this process has loaded " + loaded.path + ", which is not the one of " + path_.string();
  }
  return {};
}

void* Library::address(const char* name) const {
  void* const found = dlsym(handle_, name);
  if (found == nullptr) {
    throw Error(path_.string() + " has no " + name + ", so it is not NVRTC 12 or later");
  }
  return found;
}

}  // namespace hotstart::nvrtc
