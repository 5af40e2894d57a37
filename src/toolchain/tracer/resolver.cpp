#include "toolchain/tracer/resolver.hpp"

#include <filesystem>

namespace hotstart::toolchain {
namespace {

constexpr int kMostLinks = 40;  // As in the kernel.

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a path has at most PATH_MAX parts, and kMostLinks links.
Resolver::Way Resolver::resolve(const std::string& path, bool follow, pid_t thread, int depth) {
  if (path == "/") return {path};
  if (path == ".") return {working_directory_};

  const std::string parent = directory_of(path);
  const auto known = directories_.find(parent);
  Way way = known != directories_.end() ? known->second : resolve(parent, true, thread, depth);
  if (known == directories_.end() && !way.is_transient) directories_.emplace(parent, way);

  const std::string_view name = file_name(path);
  const std::string directory = way.end;
  if (name.empty() || name == ".") return way;
  way.end = name == ".." ? directory_of(directory) : path_in(directory, name);
  if (way.end == "/proc/self" || way.end == "/proc/thread-self") {
    way.end = "/proc/" + std::to_string(thread);
    way.is_transient = true;
    return way;
  }
  const bool is_made = is_made_(way.end);
  way.is_transient = way.is_transient || is_made;
  if (!follow || depth == kMostLinks) return way;

  std::error_code no_link;
  const std::string target = std::filesystem::read_symlink(way.end, no_link);
  if (no_link) return way;
  const bool is_of_process = way.end.starts_with("/proc/");
  if (!is_made && !is_of_process) way.links.push_back(way.end);
  Way rest = resolve(path_in(directory, target), true, thread, depth + 1);
  append(rest.links, way.links);
  rest.is_transient = rest.is_transient || way.is_transient || is_of_process;
  rest.names_descriptor = rest.names_descriptor || way.names_descriptor ||
                          (is_of_process && file_name(directory) == "fd");
  return rest;
}

}  // namespace hotstart::toolchain
