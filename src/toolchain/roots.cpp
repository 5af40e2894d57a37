#include "toolchain/roots.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

namespace hotstart::toolchain {
namespace {

constexpr std::string_view kPlace = "place";
constexpr std::size_t kChunk = 1 << 20;

bool is_within(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

bool can_move(const std::string& directory) {
  if (!directory.starts_with('/')) return false;
  for (const std::string_view system : {"/usr", "/lib", "/lib64", "/bin", "/etc"}) {
    if (is_within(directory, system)) return false;
  }
  const auto status = peek(directory);
  return status && status->is_directory();
}

bool any_mentions(const Words& texts, const std::string& root) {
  return std::ranges::any_of(
      texts, [&](const std::string& text) { return text.find(root) != std::string::npos; });
}

}  // namespace

Roots::Roots(const Words& candidates, Words places) : places_(std::move(places)) {
  for (std::string root : candidates) {
    root.erase(root.find_last_not_of('/') + 1);
    const auto holds_it = [&](const std::string& other) { return is_within(root, other); };
    if (std::ranges::any_of(roots_, holds_it) || !can_move(root)) continue;
    std::erase_if(roots_, [&](const std::string& other) { return is_within(other, root); });
    roots_.push_back(std::move(root));
  }
  append(places_, roots_);
}

Value Roots::portable(const std::string& path) {
  for (std::size_t i = 0; i < roots_.size(); ++i) {
    if (is_within(path, roots_[i])) return Value::list({i, path.substr(roots_[i].size())});
  }
  return literal(path);
}

Value Roots::literal(const std::string& text) {
  if (appear_in(text)) literals_.push_back(text);
  return text;
}

Claim Roots::claim(Cache& cache, const Key& key, Options options) const {
  options.roots.assign(roots_.begin(), roots_.end());
  options.values[std::string(kPlace)] = place();
  // An entry from before there were variants holds its place as a member.
  options.check = [callers = std::move(options.check)](const Entry& entry) {
    return !entry.contains(kPlace) && (!callers || callers(entry));
  };
  return cache.claim(key, options);
}

bool Roots::appear_in(std::string_view text) const {
  return std::ranges::any_of(places_, [&](const std::string& path) {
    return path.size() > 1 && text.find(path) != std::string_view::npos;
  });
}

bool Roots::appear_in_file(const std::string& path) const {
  if (places_.empty()) return false;
  const os::Fd file = os::open_for_reading(path);
  // Chunks overlap by more than any path's length.
  std::string chunk(kChunk + place().size(), '\0');
  for (std::uint64_t offset = 0; file; offset += kChunk) {
    const std::size_t size = file.read_at(offset, chunk.data(), chunk.size());
    if (appear_in({chunk.data(), size})) return true;
    if (size < chunk.size()) break;
  }
  return false;
}

void Roots::record(const Inputs& inputs, bool tied, Files& files) const {
  for (const std::string& path : inputs.present) files.depends_on(path);
  for (const std::string& path : inputs.absent) files.depends_on_absence(path);
  // Another caller would check its own copy of an input that its compile still reads from here.
  for (const std::string& root : roots_) {
    if (!any_mentions(literals_, root) && !any_mentions(inputs.spelled_out, root)) continue;
    const auto is_below = [&](const std::string& path) { return is_within(path, root); };
    tied = tied || std::ranges::any_of(inputs.present, is_below) ||
           std::ranges::any_of(inputs.absent, is_below);
  }
  if (tied) files.depends_on_value(std::string(kPlace), place());
}

std::string Roots::place() const {
  std::string text;
  for (const std::string& path : places_)
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", path.size(), path);
  return text;
}

bool hides_paths(const Words& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return starts_with_any(word, {"-gz", "-flto", "-dlto"}) ||
           word.find("compress-debug-sections") != std::string::npos ||
           is_one_of(word, {"-G", "--device-debug", "-lineinfo", "--generate-line-info"});
  });
}

}  // namespace hotstart::toolchain
