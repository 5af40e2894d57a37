// Paths are compared as text and never normalized: with links, `a/../b` need not be `b`.

#include "core/entry/conditions.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <map>
#include <set>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/process.hpp"
#include "core/key/access.hpp"
#include "core/key/file_age.hpp"
#include "core/key/file_digest.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"

namespace hotstart::entry {
namespace {

using Kind = Condition::Kind;

constexpr std::size_t kLongestText = 200;

constinit std::atomic<Facts (*)()> offered_facts = nullptr;

std::filesystem::path working_directory() {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}

std::optional<std::string> value_in(const std::map<std::string, std::string, std::less<>>& values,
                                    std::string_view name) {
  const auto found = values.find(name);
  return found != values.end() ? std::optional(found->second) : std::nullopt;
}

std::string digest_of_text(std::string_view text) {
  return std::string(wire::bytes_of(Sha256::of(text)));
}

std::string_view without_final_slash(const std::filesystem::path& root) {
  const std::string_view text = root.native();
  return text.substr(0, text.find_last_not_of('/') + 1);
}

Condition below_longest_root(Kind kind, std::string_view path, Roots roots) {
  Condition condition{kind, 0, path};
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const std::string_view root = without_final_slash(roots[i]);
    if (roots[i].empty() || !path.starts_with(root)) continue;
    const std::string_view rest = path.substr(root.size());
    if ((rest.empty() || rest.starts_with('/')) && rest.size() <= condition.name.size()) {
      condition = {kind, i + 1, rest.substr(rest.empty() ? 0 : 1)};
    }
  }
  return condition;
}

class Recorder {
 public:
  Recorder(Roots roots, const Start* start, key::DigestTable* digests)
      : roots_(roots), start_(start), digests_(digests) {}

  /// A File that is gone by now was a temporary one, and there is nothing to compare.
  void check(const detail::FileState& file) {
    const auto now = key::digest_file(file.path, digests_);
    if (!now) return;
    if (now->digest != file.digest) object(file.path, "has changed since its key was made");
    // conda and uv link a file into each new environment, which moves only its ctime.
    const bool untouched =
        now->status.same_file(file.status) && now->status.modified == file.status.modified;
    is_witnessed_ = true;
    if (!untouched) check_age(file.path, now->status);
  }

  void add(Kind kind, const std::string& name, const std::string& text) {
    if (kind == kObstacle) {
      result_.obstacle = name;
      return;
    }
    if (kind == Kind::value || kind == Kind::check) return keep({kind, 0, name}, text);
    if (kind == Kind::variable) {
      const std::optional<std::string> value = os::variable(name.c_str());
      if (start_ != nullptr && value != value_in(start_->variables, name)) {
        object('$' + name, "changed during the compile");
      }
      return keep({kind, 0, name}, value);
    }
    Condition condition = below_longest_root(kind, name, roots_);
    if (kind == Kind::status && !text.empty()) return keep(condition, text);
    if (kind == Kind::listing && !text.empty()) {
      condition.digest = text;
      return keep(condition);
    }
    // A file's text is its digest from before the compile read it.
    is_witnessed_ = !text.empty();
    if (start_ != nullptr) check_way_to(name);
    if (kind == Kind::status) return keep(condition, status_of(name));
    const std::string digest = digest_at(kind, name);
    if (is_witnessed_ && digest != text) object(name, "changed during the compile");
    condition.digest = digest;
    keep(condition);
  }

  /// In one order, whatever the compile's, so that equal conditions are one variant.
  Recorded finish() && {
    // Only now, since reading a file server's clock changes one of its directories.
    for (const Dated& file : dated_) {
      if (!is_new(file)) continue;
      Dated by_date = file;
      by_date.is_witnessed = true;
      object(file.path, is_new(by_date) ? "changed during the compile"
                                        : "is recent, and another host's clock may have dated it");
    }
    std::vector<Condition> all;
    for (const auto& [rank, encoded] : kept_) {
      wire::put_string(result_.conditions, encoded);
      all.push_back(Condition::parse(encoded));
    }
    result_.variant = Sha256::of(without_texts(all));
    return std::move(result_);
  }

 private:
  /// It must be older than the compile, unless a `parent` is given which is.
  struct Dated {
    std::filesystem::path path;
    os::Status status;
    /// The content is known to be what the compile read, so a date need only be plausible.
    bool is_witnessed;
    std::optional<os::Status> parent{};
  };

  std::string digest_at(Kind kind, const std::string& path) {
    if (kind == Kind::absence) {
      if (os::status(path)) object(path, "exists, though the compile did not find it");
    } else if (kind == Kind::listing) {
      std::string digest = listing_of(os::list_directory(path));
      if (const auto found = os::status(path); found && found->is_directory()) {
        check_age(path, *found);
        return digest;
      }
      object(path, "is not a directory");
    } else if (const auto found = key::digest_file(path, digests_)) {
      check_age(path, found->status);
      return std::string(wire::bytes_of(found->digest));
    } else {
      object(path, "is not a file that can be read");
    }
    return {};
  }

  void keep(Condition condition, const std::optional<std::string>& text) {
    const std::string digest = text ? digest_of_text(*text) : "";
    condition.digest = digest;
    if (text) condition.text = first_bytes(*text, kLongestText);
    keep(condition);
  }

  void keep(const Condition& condition) {
    kept_.emplace(without_texts({&condition, 1}).insert(0, 1, static_cast<char>(condition.kind)),
                  condition.encode());
  }

  void check_age(const std::string& path, const os::Status& status) {
    if (start_ != nullptr) dated_.push_back({path, status, is_witnessed_});
  }

  [[nodiscard]] bool is_new(const Dated& file) const {
    const auto is_after_start = [&](const std::filesystem::path& path, const os::Status& status) {
      const auto judge = file.is_witnessed ? key::dated_after : key::changed_after;
      return judge(start_->time, path, status, digests_);
    };
    // A link is on its directory's file system, wherever it leads.
    const std::filesystem::path above =
        file.status.is_link() ? file.path.parent_path() / "." : file.path / "..";
    return is_after_start(file.status.is_link() ? above : file.path, file.status) &&
           (!file.parent || is_after_start(above, *file.parent));
  }

  /// A path may have led to another file at the start, though neither file has changed.
  void check_way_to(const std::filesystem::path& path) {
    if (!path.has_relative_path() || !passed_.emplace(path, is_witnessed_).second) return;
    if (path.is_relative() && !path.has_parent_path() &&
        working_directory() != start_->working_directory) {
      object("the working directory", "changed during the compile");
    }
    check_way_to(path.parent_path());
    const auto found = os::link_status(path);
    if (found && found->is_link()) {
      check_age(path, *found);
      std::error_code gone;
      const std::filesystem::path target = std::filesystem::read_symlink(path, gone);
      // Links that form a cycle give ever longer paths.
      if (path.native().size() < PATH_MAX) check_way_to(path.parent_path() / target);
    } else if (found && found->is_directory() && found->changed != found->modified) {
      // A directory's ctime moves alone when it is renamed, and its parent's mtime then moves too.
      if (auto parent = os::status(path / "..")) {
        parent->changed = parent->modified;
        dated_.push_back({path, *found, is_witnessed_, parent});
      }
    }
  }

  void object(const std::string& path, std::string_view problem) {
    if (result_.obstacle.empty()) result_.obstacle = fmt::format("{} {}", path, problem);
  }

  Roots roots_;
  const Start* start_;
  key::DigestTable* digests_;
  std::map<std::string, std::string> kept_;
  /// Of the input in hand.
  bool is_witnessed_ = false;
  std::set<std::pair<std::filesystem::path, bool>> passed_;
  std::vector<Dated> dated_;
  Recorded result_;
};

std::optional<std::string> failure_of_text(std::string_view what, const Condition& condition,
                                           const std::optional<std::string>& now) {
  if ((now ? digest_of_text(*now) : "") == condition.digest) return std::nullopt;
  const bool is_concealed = condition.text.empty() && condition.digest != digest_of_text("");
  const std::string_view before = is_concealed ? "concealed" : condition.text;
  // A fact's further lines are for the code that works it out.
  const std::string_view name = condition.name.substr(0, condition.name.find('\n'));
  return fmt::format("{}{} has changed: {} -> {:.200}", what, name,
                     condition.digest.empty() ? "unset" : before, now.value_or("unset"));
}

std::string path_of(const Condition& condition, Roots roots) {
  std::string path;
  if (condition.root > 0) path = without_final_slash(roots[condition.root - 1]);
  if (condition.root > 0 && (!condition.name.empty() || path.empty())) path += '/';
  return path.append(condition.name);
}

std::optional<std::string> failure_at(const std::string& path, const Condition& condition,
                                      key::DigestTable* digests) {
  if (condition.kind == Kind::file) {
    const auto now = key::digest_file(path, digests);
    if (!now) return path + " is gone";
    if (wire::bytes_of(now->digest) != condition.digest) return path + " has changed";
    return std::nullopt;
  }
  if (condition.kind == Kind::status) {
    const std::string now = status_of(path);
    if (digest_of_text(now) == condition.digest) return std::nullopt;
    return fmt::format("there is now {} at {}", now, path);
  }
  const auto found = os::status(path);
  if (condition.kind == Kind::absence) {
    return found ? std::optional(path + " has appeared") : std::nullopt;
  }
  if (!found || !found->is_directory()) return path + " is gone";
  if (listing_of(os::list_directory(path)) != condition.digest) return path + " holds other names";
  return std::nullopt;
}

}  // namespace

void offer_facts(Facts (*open)()) noexcept { offered_facts = open; }

std::string status_of(const std::string& path) {
  std::string text;
  try {
    std::optional<os::Status> found = os::link_status(path);
    if (found && found->is_link()) {
      text = fmt::format("a link to {}, and there ", std::filesystem::read_symlink(path).native());
      found = os::status(path);
    }
    if (!found) return text.append(kNothing);
    if (!found->is_file()) return text + (found->is_directory() ? "a directory" : "a special file");
    return fmt::format("{}a {} of {} bytes", text, (found->mode & 0100) != 0 ? "program" : "file",
                       found->size);
  } catch (const std::system_error&) {
    return text + "something out of reach";
  }
}

std::string listing_of(std::vector<std::string> names) {
  std::ranges::sort(names);
  std::string all;
  for (const std::string& name : names) wire::put_string(all, name);
  return digest_of_text(all);
}

Start Start::now() {
  Start start{os::wall_now(), entry::working_directory(), {}};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::size_t sign = text.find('=');
    start.variables.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  return start;
}

Condition Condition::parse(std::string_view bytes) {
  wire::Reader reader(bytes);
  return {static_cast<Kind>(std::min<std::uint64_t>(reader.number(), 0xff)), reader.number(),
          reader.string(), reader.string(), reader.string()};
}

std::string Condition::encode() const {
  std::string bytes;
  wire::put_number(bytes, static_cast<std::uint64_t>(kind));
  wire::put_number(bytes, root);
  for (const std::string_view part : {name, digest, text}) wire::put_string(bytes, part);
  return bytes;
}

std::vector<Condition> conditions_of(const Head& head) {
  std::vector<Condition> all;
  for (wire::Reader reader(head.conditions); !reader.done();) {
    all.push_back(Condition::parse(reader.string()));
  }
  for (wire::Reader reader(head.inputs); !reader.done();) {
    all.push_back({Kind::file, reader.number(), reader.string(), reader.string()});
    if (all.back().digest.empty()) all.back().kind = Kind::absence;
  }
  return all;
}

std::string without_texts(std::span<const Condition> conditions) {
  std::string bytes;
  for (Condition condition : conditions) {
    condition.text = {};
    wire::put_string(bytes, condition.encode());
  }
  return bytes;
}

Recorded record_conditions(const Key& key, const Files& files, Roots roots, const Start* start,
                           key::DigestTable* digests) {
  const auto& dependencies = detail::Access::dependencies(files);
  if (dependencies.size() > kMaxConditions) {
    throw UsageError(
        fmt::format("an entry has {} inputs, more than {}", dependencies.size(), kMaxConditions));
  }
  Recorder recorder(roots, start, digests);
  try {
    for (const auto& file : detail::Access::data(key).files) recorder.check(*file);
    for (const auto& [kind, name, text] : dependencies) recorder.add(kind, name, text);
  } catch (const os::Error& error) {
    return {{}, {}, error.what()};
  }
  return std::move(recorder).finish();
}

bool Circumstances::is_known_to_hold(const Condition& condition,
                                     std::optional<std::uint64_t>& unread) const {
  std::optional<Digest> known;
  os::attempt([&] {
    if (condition.root > roots.size()) return;
    const auto file = os::fresh_status(path_of(condition, roots));
    if (!file || !file->is_file()) return;
    known = key::known_digest(*file, digests);
    if (!known) unread = file->size;
  });
  return known && wire::bytes_of(*known) == condition.digest;
}

std::optional<std::string> Circumstances::failure_of(const Condition& condition) const {
  const std::string_view name = condition.name;
  switch (condition.kind) {
    case Kind::value:
      if (const auto open = offered_facts.load(); open != nullptr && !values.contains(name)) {
        if (!facts) facts = open();
        return failure_of_text("", condition, facts(name));
      }
      return failure_of_text("", condition, value_in(values, name));
    case Kind::variable:
      return failure_of_text("$", condition, os::variable(std::string(name).c_str()));
    case Kind::check:
      if (has_check) return std::nullopt;
      return fmt::format("no check is given for {}", name);
    case Kind::file:
    case Kind::absence:
    case Kind::listing:
    case Kind::status:
      if (condition.root > roots.size()) return fmt::format("no root is given for {}", name);
      try {
        return failure_at(path_of(condition, roots), condition, digests);
      } catch (const os::Error& error) {
        return error.what();
      }
  }
  return fmt::format("only a later release can check {}", name);
}

}  // namespace hotstart::entry
