#include "adapters/directory/tree.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "adapters/directory/listing.hpp"
#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"

namespace hotstart::directory {
namespace {

// Kernels are often named after what they compute, so `softmax_temp` and `part_1` must pass.
constexpr auto kTransientWords = std::to_array<std::string_view>(
    {"incomplete", "lck", "lock", "locks", "part", "partial", "pid", "swp", "temp", "tmp"});
constexpr auto kTransientStarts =
    std::to_array<std::string_view>({".nfs", ".tmp", "tempfile", "tmp-", "tmp_", "tmpxft"});
constexpr auto kTransientEnds =
    std::to_array<std::string_view>({"~", "-lock", "_lock", "-journal", "-shm", "-wal"});

/// `tmp` and the 6 or 8 random characters of mkstemp or of Python's tempfile.
bool is_random_name(std::string_view word) {
  return word.starts_with("tmp") && (word.size() == 9 || word.size() == 11);
}

bool is_transient_name(std::string_view original) {
  const std::string lower = settings::lower_case(original);
  const std::string_view name = lower;
  if (std::ranges::any_of(kTransientStarts, [&](auto start) { return name.starts_with(start); }) ||
      std::ranges::any_of(kTransientEnds, [&](auto end) { return name.ends_with(end); })) {
    return true;
  }
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view word = take_until(rest, '.');
    if (std::ranges::count(kTransientWords, word) != 0 || is_random_name(word)) return true;
  }
  return false;
}

}  // namespace

Tree scan_tree(const std::string& directory) {
  // What a link in its place leads to is neither ours to publish nor ours to clear.
  if (const auto top = os::link_status(directory); top && !top->is_directory()) {
    throw os::Error(ENOTDIR, "use", directory);
  }
  Tree tree;
  for (std::vector<std::string> waiting{directory + '/'}; !waiting.empty();) {
    const std::string parent = std::move(waiting.back());
    waiting.pop_back();
    for (const std::string& name : os::list_directory(parent)) {
      const std::string path = parent + name;
      const auto status = os::link_status(path);
      if (!status) continue;
      tree.emplace(path.substr(directory.size() + 1), *status);
      if (status->is_directory()) waiting.push_back(path + '/');
    }
  }
  return tree;
}

bool is_transient(std::string_view path) {
  while (!path.empty()) {
    if (is_transient_name(take_until(path, '/'))) return true;
  }
  return false;
}

std::optional<std::string> inner_target(const std::string& directory, std::string_view path) {
  namespace fs = std::filesystem;
  const fs::path top = fs::canonical(directory);
  const fs::path link = top / path;
  const fs::path written = fs::read_symlink(link);
  // Resolved, since it may leave by way of another link.
  const std::string resolved =
      fs::weakly_canonical(link.parent_path() / written).lexically_relative(link.parent_path());
  if (!stays_inside(path, resolved)) return std::nullopt;
  return stays_inside(path, written.native()) ? written.native() : resolved;
}

}  // namespace hotstart::directory
