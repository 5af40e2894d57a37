#include "adapters/directory/uses.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "adapters/directory/listing.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "core/key/access.hpp"
#include "core/key/file_digest.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/preload.hpp"
#include "toolchain/toolchain.hpp"

namespace hotstart::directory {
namespace {

namespace fs = std::filesystem;
using toolchain::is_within;
using toolchain::Use;

constexpr std::size_t kLongestText = 256 << 10;
/// make may look at a data set, which would take minutes to read.
constexpr std::uint64_t kLargestInput = 1 << 30;

std::string without_links(const std::string& path) {
  std::error_code failed;
  const fs::path real = fs::weakly_canonical(path, failed);
  return failed ? path : real.native();
}

/// False if the file system does not say.
bool is_gone_or_born_after(const std::string& path, os::Duration time) {
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) != 0) return true;
  return (status.stx_mask & STATX_BTIME) != 0 &&
         std::chrono::seconds(status.stx_btime.tv_sec) + os::Duration(status.stx_btime.tv_nsec) >
             time;
}

bool is_static_program(const std::string& path, const os::Status& file) {
  return (file.mode & 0111) != 0 && toolchain::file_name(path).find(".so") == std::string::npos &&
         os::read_file(path, 4) == "\177ELF" && toolchain::dynamic_loader_of(path).empty();
}

entry::Condition::Kind condition_for(Use::Kind use) {
  using enum entry::Condition::Kind;
  return use == Use::Kind::absence ? absence : use == Use::Kind::listing ? listing : file;
}

}  // namespace

std::string encode(const Conditions& conditions) {
  std::string bytes;
  for (const std::string& condition : conditions) wire::put_string(bytes, condition);
  return bytes;
}

Conditions conditions_in(std::string_view bytes) {
  Conditions conditions;
  for (wire::Reader reader(bytes); !reader.done();) conditions.emplace(reader.string());
  return conditions;
}

std::string failure_of(const Conditions& conditions, const Place& place) {
  const auto table = key::offered_table();
  const std::map<std::string, std::string, std::less<>> no_values;
  const entry::Circumstances now{.roots = place.roots, .values = no_values, .digests = table.get()};
  for (const std::string& condition : conditions) {
    if (auto failure = now.failure_of(entry::Condition::parse(condition))) return *failure;
  }
  return {};
}

Uses::Uses(std::string directory)
    : directory_(std::move(directory)),
      log_(os::open_for_reading(directory_ + std::string(toolchain::kUseLogSuffix))) {}

void Uses::catch_up() {
  if (!log_ || log_.status().links == 0) return place_.reset();
  std::string news(log_.status().size - offset_, '\0');
  news.resize(log_.read_at(offset_, news.data(), news.size()));
  for (wire::Reader reader(news); reader.rest().size() >= sizeof(Use);) {
    const auto use = reader.plain<Use>();
    if (use.size > reader.rest().size()) break;  // It is being written.
    offset_ += sizeof use + use.size;
    const std::string_view text = reader.bytes(use.size);
    try {
      take(use, std::string(text));
    } catch (const std::exception& error) {
      unknown_ = error.what();
    }
  }
  if (place_ && !news.empty() && !names_.empty()) take_texts_that_name_inputs();
}

void Uses::take(const Use& use, std::string text) {
  const os::Duration time(use.time);
  if (use.kind == Kind::job) {
    place_ = Place::parse(text);
    job_began_ = time;
    return;
  }
  const Place& place = place_.value();
  if (use.kind < Kind::written && is_within(text, place.logical)) {
    text.replace(0, place.logical.size(), place.roots[0]);
  }
  switch (use.kind) {
    case Kind::program:
      return take_program(text, time);
    case Kind::read:
    case Kind::look:
    case Kind::absence:
    case Kind::listing:
      return take_input(use.kind, text, time);
    case Kind::other:
      texts_.emplace(std::move(text), time);
      return;
    case Kind::moved:
      if (const auto file = toolchain::peek(text); file && file->modified < job_began_) return;
      [[fallthrough]];
    case Kind::made:
      return take_made(text);
    case Kind::written:
      ++writes_[{use.process, text.substr(directory_.size() + 1)}];
      [[fallthrough]];
    case Kind::placed:
      made_.insert(std::move(text));
      return;
    case Kind::compile_begins:
    case Kind::compile_ends:
      compiles_under_way_ += use.kind == Kind::compile_begins ? 1 : -1;
      return;
    case Kind::conditions:
      return inherited_.merge(conditions_in(text));
    default:
      unknown_ = text;
  }
}

// The scope has the programs on PATH.
void Uses::take_program(const std::string& path, os::Duration time) {
  const std::string_view name = toolchain::file_name(path);
  if (const std::string real = without_links(path); toolchain::is_launcher(real)) {
    unknown_ = real + " does not say what its compiles depend on";
  } else if (toolchain::is_border(name) && name != "ldd") {
    unknown_ = path + " hides what it starts; put hotstart run behind it";
  }
  toolchain::Words known = toolchain::split(os::search_path(), ":");
  toolchain::append(known, {"/bin", "/sbin", "/usr/bin", "/usr/sbin"});
  std::erase_if(known, [](const std::string& folder) { return !folder.starts_with('/'); });
  if (toolchain::is_compiler_named(name)) {
    names_.emplace(name);
  } else if (std::ranges::count(known, toolchain::directory_of(path)) != 0 ||
             toolchain::names_one_of(path, {place_.value().program})) {
    return;
  }
  take_input(Kind::read, is_jobs_own(path) ? without_links(path) : path, time);
}

void Uses::take_made(const std::string& path) {
  const auto [real, is_new] = made_.insert(without_links(path));
  if (!is_new) return;
  std::erase_if(inputs_, [&made = *real](const auto& row) {
    return row.second.real == made && row.second.use != Kind::read;
  });
}

void Uses::take_input(Kind use, const std::string& path, os::Duration time) {
  if (const auto known = inputs_.find(path); known != inputs_.end()) {
    const Kind before = known->second.use;
    if (before == Kind::look && use == Kind::read) known->second.use = use;
    if (condition_for(before) != condition_for(use) && use != Kind::absence) {
      known->second.change = path + " appeared during the job";
    }
    return;
  }
  if (!path.starts_with('/')) throw Error("the directory of " + path + " is not known");
  if (!unknown_.empty()) return;
  if (inputs_.size() == toolchain::kMostUses) throw Error("it uses too many files to check");
  Input input{use, without_links(path)};
  // What is read through a link of the job's own is told by its real path too.
  const bool is_by_own_way =
      use == Kind::read && path.find("..") == std::string::npos && is_jobs_own(path);
  if (toolchain::is_virtual(path) || is_jobs_own(input.real) || is_by_own_way) return;
  if (const auto found = toolchain::peek(path); found && (use == Kind::read || use == Kind::look)) {
    if (!found->is_file()) return;
    if (found->size > kLargestInput) throw Error(path + " is too large to be checked");
    if (use == Kind::look && is_static_program(path, *found)) {
      unknown_ = path + " is linked statically, so what it reads is not known";
    }
  }
  if (use != Kind::absence) {
    Files files;
    detail::Access::depend(files, condition_for(use), path, std::string());
    const entry::Start start{time, {}, {}};
    const entry::Recorded recorded =
        entry::record_conditions(Key("use"), files, {}, &start, key::offered_table().get());
    input.change = recorded.obstacle;
    if (input.change.empty()) {
      input.digest = entry::Condition::parse(wire::Reader(recorded.conditions).string()).digest;
    }
  }
  inputs_.emplace(path, std::move(input));

  const fs::path& here = place_.value().roots[0];
  fs::path name = fs::path(path).lexically_normal();
  do {
    names_.insert({name, name.lexically_relative(here)});
    name = name.parent_path();
  } while (name.parent_path() != "/" && !toolchain::is_in_system(name.native()));
}

// A script or a settings file may lead to another compiler or directory where both are as here.
void Uses::take_texts_that_name_inputs() {
  for (const auto& [path, time] : texts_) {
    const os::Status file = toolchain::peek(path).value_or(os::Status{});
    if (!file.is_file() || file.size > kLongestText) continue;
    std::string text;
    os::attempt([&] { text = os::read_file(path).value_or(""); });
    if (text.find('\0') != std::string::npos || is_jobs_own(without_links(path))) continue;
    for (const std::string& each : toolchain::split(text, " \t\r\n=:,;()[]{}<>|&\"'`")) {
      std::string_view word = each;
      for (const std::string_view start : {"-I", "-L", "-B", "$PWD/", "./"}) {
        if (word.starts_with(start)) word.remove_prefix(start.size());
      }
      if (word.ends_with('/')) word.remove_suffix(1);
      if (word.find_first_not_of("./") == std::string_view::npos || !names_.contains(word))
        continue;
      if (!os::attempt([&] { take_input(Kind::read, path, time); }))
        unknown_ = "cannot read " + path;
      is_tied_ |= std::ranges::any_of(place_.value().roots, [&](const fs::path& root) {
        return is_within(word, root.native());
      });
    }
  }
}

bool Uses::is_jobs_own(const std::string& real) const {
  if (is_within(real, directory_) || made_.contains(real)) return true;
  return std::ranges::any_of(
      toolchain::Words{without_links(os::temporary_directory()), "/tmp"},
      [&](const std::string& temporary) {
        return real == temporary ||
               (is_within(real, temporary) &&
                is_gone_or_born_after(real.substr(0, real.find('/', temporary.size() + 1)),
                                      job_began_));
      });
}

std::string Uses::gap() const {
  if (!place_) return "the job's processes could not all say what they used";
  return unknown_.empty() && compiles_under_way_ != 0 ? "a compile has not ended" : unknown_;
}

std::string Uses::change() const {
  for (const auto& [path, input] : inputs_) {
    if (!input.change.empty()) return input.change;
  }
  return place_ ? failure_of(conditions(), *place_) : "";
}

// How the job came by a path is not known, so it must hold in each way that is likely.
Conditions Uses::conditions() const {
  Conditions all = inherited_;
  const std::vector<fs::path>& roots = place_.value().roots;
  for (const auto& [path, input] : inputs_) {
    const auto add = [&](std::uint64_t root, std::string_view name) {
      all.insert(entry::Condition{condition_for(input.use), root, name, input.digest}.encode());
    };
    bool is_held = false;
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const std::string& root = roots[i].native();
      if (is_within(path, root)) {
        is_held = true;
        add(i + 1, path.substr(std::min(root.size() + 1, path.size())));
      } else if (!toolchain::is_in_system(path) &&
                 is_within(path, root.substr(0, root.find('/', 1)))) {
        add(i + 1, fs::path(path).lexically_relative(root).native());
      }
    }
    if (!is_held || is_tied_) add(0, path);
  }
  return all;
}

bool Uses::has_maker_of(std::string_view name) const {
  while (!name.empty() && !made_.contains(toolchain::path_in(directory_, name)))
    name = parent_of(name);
  return !name.empty();
}

std::size_t Uses::writes(int process, const std::string& name) const {
  const auto found = writes_.find({process, name});
  return found != writes_.end() ? found->second : 0;
}

}  // namespace hotstart::directory
