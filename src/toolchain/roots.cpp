#include "toolchain/roots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <utility>

#include "core/key/access.hpp"
#include "toolchain/directives.hpp"

namespace hotstart::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChunk = 1 << 20;
constexpr std::size_t kNotFound = std::string_view::npos;
/// A mark is a root's label between these. The first one doubled stands for itself.
constexpr std::string_view kOpen = "«";
constexpr std::string_view kClose = "»";
/// What may come before and after a path in an argument, a list or a message.
constexpr std::string_view kBorders = " \t\n\"'`=:,;@()<>|&";
constexpr const char* kOddNames = "places with odd names";

/// Whether a Makefile and a shell spell it as it is.
bool is_plain(std::string_view path) {
  return path.size() > 1 && path.find_first_of(kBorders) == kNotFound &&
         path.find_first_of("#$\\") == kNotFound;
}

bool can_move(const std::string& directory) {
  if (!directory.starts_with('/') || is_in_system(directory)) return false;
  const auto status = peek(directory);
  return status && status->is_directory();
}

/// Whether the text from `at` on is a path in `directory`, and not part of a longer one.
bool has_path_at(std::string_view text, std::size_t at, std::string_view directory) {
  if (!text.substr(at).starts_with(directory)) return false;
  const std::size_t end = at + directory.size();
  if (end < text.size() && text[end] != '/' && kBorders.find(text[end]) == kNotFound) return false;
  const std::string_view before = text.substr(0, at);
  const std::string_view word = before.substr(before.find_last_of(kBorders) + 1);
  return word.empty() || (word.starts_with('-') && word.find_first_of("/.") == kNotFound);
}

/// Whether more than the root directory is above both.
bool is_near(std::string_view path, std::string_view directory) {
  return directory.size() > 1 && is_within(path, directory.substr(0, directory.find('/', 1)));
}

bool is_same(const std::string& one, const std::string& other) {
  const auto first = peek(one);
  const auto second = peek(other);
  return first && second ? first->same_file(*second) : !first && !second;
}

}  // namespace

bool Roots::Root::holds(std::string_view path) const {
  return std::ranges::any_of(names, [&](const auto& name) { return is_within(path, name); });
}

bool Roots::Root::appears_in(std::string_view text) const {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name.size() > 1 && find_text(text, name) != kNotFound;
  });
}

std::string Roots::Root::place() const {
  return names.size() == 1 ? names[0] : fmt::format("{}, which is {}", names[0], names[1]);
}

Roots::Roots(const Words& candidates, const Words& here) {
  if (!here.empty()) roots_.push_back({"place", here, here.back(), true});
  for (std::string path : candidates) {
    path.erase(path.find_last_not_of('/') + 1);
    const auto holds_it = [&](const Root& root) { return root.holds(path); };
    if (std::ranges::any_of(roots_, holds_it) || !can_move(path)) continue;
    std::erase_if(roots_, [&](const Root& r) { return !r.is_here && is_within(r.names[0], path); });
    std::error_code gone;
    Root root{{}, {path}, fs::canonical(path, gone)};
    if (root.physical != path && !gone) root.names.push_back(root.physical);
    roots_.push_back(std::move(root));
  }
  std::size_t number = 0;
  for (Root& root : roots_) {
    if (!root.is_here) root.label = fmt::format("place {}", ++number);
  }
}

void Roots::add_random_name(std::string name) {
  if (!is_plain(name)) return;
  roots_.push_back({"random name", {std::move(name)}, {}});
  roots_.back().is_name = true;
}

Value Roots::portable(const std::string& path) {
  std::size_t number = 0;
  for (const Root& root : roots_) {
    if (is_within(path, root.names[0])) {
      return Value::list(
          {root.is_here ? Value(root.label) : Value(number), path.substr(root.names[0].size())});
    }
    if (!root.is_here) ++number;
  }
  return literal(path);
}

Value Roots::literal(const std::string& text) {
  note_input(text);
  return text;
}

std::string Roots::abstract_argument(const std::string& argument) {
  const bool defines = argument.starts_with("-D") || argument.find(" -D") != kNotFound ||
                       argument.find(",-D") != kNotFound || argument.find("=-D") != kNotFound;
  if (defines) note_input(argument);
  std::string marked = abstract(argument, defines);
  note_input(marked);
  return marked;
}

std::string Roots::abstract_output(std::string_view text) {
  std::string marked = abstract(text, true);
  has_marked_output_ = has_marked_output_ || marked != text;
  note_output(marked);
  return marked;
}

// Where an input spells a root out, an output may have it from there, so it is not marked.
std::string Roots::abstract(std::string_view text, bool in_output) {
  std::string marked;
  for (std::size_t at = 0; at < text.size();) {
    const auto is_here = [&](const Root& root) {
      const std::string& name = root.names[0];
      if (!text.substr(at).starts_with(name) || (in_output && root.is_mentioned)) return false;
      return root.is_name || (is_plain(name) && has_path_at(text, at, name));
    };
    const auto root = std::ranges::find_if(roots_, is_here);
    if (root != roots_.end()) {
      marked.append(kOpen).append(root->label).append(kClose);
      at += root->names[0].size();
    } else {
      if (text.substr(at).starts_with(kOpen)) marked.append(kOpen);
      marked += text[at++];
    }
  }
  return marked;
}

std::string Roots::concrete(std::string_view text) const {
  std::string whole;
  for (std::size_t at = 0; (at = text.find(kOpen)) != kNotFound;) {
    whole.append(text.substr(0, at));
    text.remove_prefix(at + kOpen.size());
    const std::string_view label = text.substr(0, text.find(kClose));
    const auto root = std::ranges::find(roots_, label, &Root::label);
    const bool is_mark = root != roots_.end();
    whole.append(is_mark ? root->names[0] : kOpen);
    text.remove_prefix(
        std::min(is_mark ? label.size() + kClose.size() : kOpen.size(), text.size()));
  }
  return whole.append(text);
}

std::string Roots::odd_names() const {
  std::string labels;
  for (const Root& root : roots_) labels += is_plain(root.names[0]) ? "" : root.label + ';';
  return labels;
}

Options Roots::for_this_place(Options options) const {
  options.roots.clear();
  Words physical;
  for (const Root& root : roots_) {
    options.values[root.label] = root.place();
    options.values["last name of " + root.label] = file_name(root.names[0]);
    if (root.is_here || root.is_name) continue;
    options.roots.emplace_back(root.names[0]);
    physical.push_back(root.physical);
  }
  options.roots.insert(options.roots.end(), physical.begin(), physical.end());
  options.values[kOddNames] = odd_names();
  // An entry from before there were variants holds its place as a member.
  options.check = [callers = std::move(options.check)](const Entry& entry) {
    return !entry.contains("place") && (!callers || callers(entry));
  };
  return options;
}

void Roots::note_input(std::string_view text) {
  for (Root& root : roots_) root.is_mentioned = root.is_mentioned || root.appears_in(text);
}

void Roots::note_output(std::string_view text) {
  for (Root& root : roots_) root.is_tied = root.is_tied || root.appears_in(text);
}

void Roots::note_output_outside(std::string_view text, const std::string& directory) {
  for (Root& root : roots_) {
    const bool is_below = is_within(directory_of(root.names[0]), directory);
    root.is_tied = root.is_tied || (!is_below && root.appears_in(text));
  }
}

void Roots::note_last_names(std::string_view text) {
  for (Root& root : roots_) {
    const std::string_view name = file_name(root.names[0]);
    const bool is_there =
        name.size() > 2 ? find_text(text, name) != kNotFound : has_word(text, name);
    if (!name.empty() && is_there) root.is_tied_by_last_name = true;
    if (name != file_name(root.physical) && has_word(text, file_name(root.physical))) {
      root.is_tied = true;
    }
  }
}

void Roots::tie_to_all() noexcept {
  for (Root& root : roots_) root.is_tied = true;
}

void Roots::tie_to_holders(const Words& paths) {
  for (Root& root : roots_) {
    const auto is_in_it = [&](const std::string& path) { return root.holds(path); };
    root.is_tied = root.is_tied || std::ranges::any_of(paths, is_in_it);
  }
}

bool Roots::holds(std::string_view path) const {
  return std::ranges::any_of(roots_, [&](const Root& root) { return root.holds(path); });
}

bool Roots::may_move(const Words& paths) const {
  return std::ranges::any_of(roots_, [&](const Root& root) {
    return !root.is_tied &&
           std::ranges::any_of(paths, [&](auto& path) { return root.holds(path); });
  });
}

std::string Roots::abstract_destination(const std::string& path, bool derives) {
  // An input is checked in each place that it could stand for. An output can go to only one.
  if (spellings(path, derives).size() > 1) tie_to_all();
  return abstract_output(path);
}

Words Roots::spellings(const std::string& path, bool derives) {
  if (!path.starts_with('/')) return {path};
  Words found;
  bool is_held = false;
  for (Root& root : roots_) {
    if (!root.holds(path) || (is_held && !derives)) continue;
    is_held = true;
    // Another caller would check its own copy of what its compile still reads from here.
    if (root.is_mentioned) root.is_tied = true;
    const auto name = std::ranges::find_if(root.names, [&](auto& n) { return is_within(path, n); });
    const std::size_t rest = path.find_first_not_of('/', name->size());
    found.push_back(!root.is_here ? path : rest == kNotFound ? "." : path.substr(rest));
  }
  if (!is_held) found.push_back(path);
  if ((is_held && !derives) || is_in_system(path)) return found;
  for (Root& root : roots_) {
    if (root.holds(path) || root.is_tied) continue;
    const std::string& name = is_near(path, root.physical) ? root.physical : root.names[0];
    if (!is_near(path, name)) continue;
    const std::string way = fs::path(path).lexically_relative(name);
    found.push_back(root.is_here ? way : path_in(root.names[0], way));
    if (is_same(found.back(), path)) continue;
    found.pop_back();
    root.is_tied = true;
  }
  return found;
}

void Roots::record(const Inputs& inputs, bool derives, Files& files) {
  using Kind = detail::ConditionKind;
  for (const std::string& text : inputs.spelled_out) note_input(text);
  const auto depend = [&](Kind kind, const std::string& path, const std::string& seen) {
    for (Root& root : roots_) root.is_tied |= root.is_name && root.appears_in(path);
    for (const std::string& each : spellings(path, derives)) {
      detail::Access::depend(files, kind, each, seen);
    }
  };
  for (const std::string& path : inputs.present) {
    const auto seen = inputs.contents.find(path);
    depend(Kind::file, path, seen != inputs.contents.end() ? seen->second : "");
  }
  for (const std::string& path : inputs.absent) depend(Kind::absence, path, {});
  for (const auto& [path, seen] : inputs.listings) depend(Kind::listing, path, seen);
  for (const auto& row : inputs.statuses) {
    const auto is_in_it = [&](const std::string& name) { return is_within(name, row.first); };
    const auto leads_to = [&](const Root& root) {
      return std::ranges::any_of(root.names, is_in_it);
    };
    if (std::ranges::none_of(roots_, leads_to)) depend(Kind::status, row.first, row.second);
  }
  for (const Root& root : roots_) {
    if (root.is_tied) files.depends_on_value(root.label, root.place());
    if (root.is_tied_by_last_name) {
      files.depends_on_value("last name of " + root.label, std::string(file_name(root.names[0])));
    }
  }
  if (has_marked_output_) files.depends_on_value(kOddNames, odd_names());
}

bool asks_for_line_info(std::string_view word) {
  return is_one_of(word, {"-lineinfo", "--generate-line-info"});
}

bool hides_paths(const Words& arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return starts_with_any(word, {"-gz", "-flto", "-dlto", "-fcoverage-mapping",
                                  "-fprofile-instr-generate", "-funique-internal-linkage-names"}) ||
           word.find("instrument-coverage") != kNotFound ||
           word.find("profile-generate") != kNotFound ||
           word.find("compress-debug-sections") != kNotFound ||
           is_one_of(word, {"-G", "--device-debug"}) || asks_for_line_info(word);
  });
}

void scan_file(const std::string& path, const std::function<void(std::string_view)>& look) {
  const os::Fd file = os::open_for_reading(path);
  if (!file) return;
  std::string chunk(std::min<std::uint64_t>(file.status().size + 1, kChunk + PATH_MAX), '\0');
  for (std::uint64_t offset = 0;; offset += kChunk) {
    const std::size_t size = file.read_at(offset, chunk.data(), chunk.size());
    look({chunk.data(), size});
    if (size < chunk.size()) return;
  }
}

}  // namespace hotstart::toolchain
