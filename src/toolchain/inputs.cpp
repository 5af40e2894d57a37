#include "toolchain/inputs.hpp"

#include <algorithm>

#include "core/entry/conditions.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

constexpr std::uint64_t kLargestSource = 64 << 20;

bool is_absent(const std::string& path) {
  bool absent = false;
  os::attempt([&] { absent = !os::status(path); });
  return absent;
}

}  // namespace

bool is_virtual(std::string_view path) {
  return starts_with_any(path, {"/dev/", "/proc/"}) && !path.starts_with("/dev/shm/");
}

std::optional<os::Status> peek(const std::string& path) {
  std::optional<os::Status> status;
  os::attempt([&] { status = os::status(path); });
  return status;
}

bool names_one_of(const std::string& path, const Words& others) {
  const auto status = peek(path);
  return status && std::ranges::any_of(others, [&](const std::string& other) {
           return peek(other).value_or(os::Status{}).same_file(*status);
         });
}

std::string read_source(const std::string& path) {
  const auto status = peek(path);
  if (!status || !status->is_file()) return {};
  if (status->size > kLargestSource) throw Uncacheable(path + " is too large to be searched");
  return os::read_file(path).value_or("");
}

bool Inputs::add_file(const std::string& path) {
  const auto status = peek(path);
  if (!status || !status->is_file() || is_virtual(path)) return false;
  present.insert(path);
  return true;
}

bool Inputs::look(const std::string& path) {
  if (add_file(path)) return true;
  if (path.empty()) return false;
  if (!is_absent(path)) {
    if (!is_virtual(path)) statuses.emplace(path, entry::status_of(path));
    return false;
  }
  // One missing directory stands for every file that was looked for below it.
  std::string missing = path;
  for (std::string parent; (parent = directory_of(missing)) != missing && is_absent(parent);) {
    missing = parent;
  }
  absent.insert(missing);
  return false;
}

std::optional<std::string> Inputs::search(const Words& directories, const Words& names) {
  for (const std::string& directory : directories) {
    std::optional<std::string> found;
    for (const std::string& name : names) {
      std::string path = path_in(directory, name);
      if (look(path) && !found) found = std::move(path);
    }
    if (found) return found;
  }
  return std::nullopt;
}

void Inputs::add_named_files(const Words& arguments) {
  for (const std::string& argument : arguments) {
    for (const std::string& path : possible_paths(argument)) {
      if (is_one_of(path, {"/dev/null", "/dev/zero", "/dev/stdout", "/dev/stderr"})) continue;
      const auto status = peek(path);
      if (status && !status->is_directory() && !add_file(path)) {
        throw Uncacheable(path + " is not a plain file, so its content cannot be checked");
      }
    }
  }
}

void Inputs::forget(const std::function<bool(const std::string&)>& unwanted) {
  std::erase_if(present, unwanted);
  std::erase_if(absent, unwanted);
  for (auto* seen : {&statuses, &listings}) {
    std::erase_if(*seen, [&](const auto& row) { return unwanted(row.first); });
  }
}

}  // namespace hotstart::toolchain
