#include "toolchain/tracer/effects.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/mount.hpp"
#include "core/entry/conditions.hpp"
#include "core/key/file_age.hpp"
#include "core/key/file_digest.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

/// Whether it is the kernel's and not a file. Throws unless it tells only of chance, of the process
/// itself, of resources, or of the CPU, which is in the key of a program that may ask.
bool is_of_kernel(const std::string& end, bool is_opened) {
  if (!starts_with_any(end + '/', {"/dev/", "/proc/", "/sys/"}) || is_within(end, "/dev/shm")) {
    return false;
  }
  const bool is_of_process = end.starts_with("/proc/") && end[6] >= '0' && end[6] <= '9';
  if (!is_opened || is_of_process ||
      is_one_of(end, {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty",
                      "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/filesystems",
                      "/proc/cgroups", "/proc/sys/kernel/ngroups_max"}) ||
      starts_with_any(end, {"/proc/sys/vm/", "/proc/sys/crypto/", "/sys/devices/system/",
                            "/sys/fs/cgroup", "/sys/kernel/mm/"})) {
    return true;
  }
  if (!peek(end)) return false;
  throw Uncacheable(end + " is not a plain file, so its content cannot be checked");
}

std::optional<os::Status> peek_at_link(const std::string& path) {
  std::optional<os::Status> status;
  os::attempt([&] { status = os::link_status(path); });
  return status;
}

}  // namespace

Effects::Effects(bool is_compiler, OnRead on_read)
    : is_compiler_(is_compiler),
      on_read_(std::move(on_read)),
      directory_(std::filesystem::current_path()),
      resolver_(directory_, [this](const std::string& end) { return is_made(end); }) {}

std::string Effects::shortened(const std::string& path) const {
  if (path == directory_) return ".";
  return is_within(path, directory_) ? path.substr(directory_.size() + 1) : path;
}

bool Effects::is_made(std::string end) const {
  for (; !made_.empty() && end.size() > 1; end.resize(end.rfind('/'))) {
    if (made_.contains(end)) return true;
  }
  return false;
}

std::string Effects::mark_of(const Name& name, Use use) {
  std::string mark = name.path;
  mark.append({'\0', static_cast<char>(use), name.follow ? 'f' : 'n', name.overwrites ? 'o' : 'n'});
  return mark;
}

// The loader's table differs on each host. The libraries that it leads to are recorded.
// So do the locales, which only choose the language of a compiler's messages.
bool Effects::is_input(const std::string& end, Use use) const {
  const bool is_locale =
      is_compiler_ && starts_with_any(end, {"/usr/lib/locale", "/usr/share/locale"});
  return !is_locale && !is_of_kernel(end, use >= Use::read) && !is_made(end) &&
         end != "/etc/ld.so.cache" && !end.ends_with(" (deleted)");
}

std::optional<Resolver::Way> Effects::use(const Name& name, Use use) {
  const std::string mark = mark_of(name, use);
  // What is there at the end says nothing of a name that came and went meanwhile.
  const auto seen = seen_.find(mark);
  const bool is_again = seen != seen_.end();
  if (is_again && use != Use::list && !(seen->second && peek(name.path))) return std::nullopt;
  const Resolver::Way way = resolver_.resolve(name.path, name.follow, name.thread);
  if (!way.is_transient) seen_[mark] = false;
  auto descriptor = way.names_descriptor ? std::optional(way) : std::nullopt;

  if (!is_input(way.end, use)) return descriptor;
  const std::string path = way.is_transient ? shortened(way.end) : name.path;
  const auto found = name.follow ? peek(path) : peek_at_link(path);
  if (!way.is_transient) seen_[mark] = !found;
  if (is_again && found && use != Use::list && !way.is_transient && !changes_.contains(way.end)) {
    throw Uncacheable(path + " appeared while it ran");
  }
  if (way.is_transient || (found && found->is_directory() && use != Use::look)) {
    // From here on it is known by its end alone.
    for (const std::string& link : way.links) note_status(shortened(link), name);
  }
  if (found && found->is_directory() && use == Use::list) note_listing(path, way.end);
  if (found && !found->is_directory() && !found->is_link() && use >= Use::read) {
    if (!found->is_file()) {
      throw Uncacheable(path + " is not a plain file, so its content cannot be checked");
    }
    if (read_.emplace(path, way.end).second) {
      note_content(path, *found);
      on_read_(path);
    }
    if (is_in_system(path) || (is_compiler_ && use != Use::execute)) return descriptor;
  }
  // Nearly all of a compiler's calls are of this kind, and come from realpath.
  if (is_compiler_ && !name.follow && found && !found->is_link()) return descriptor;
  note_status(path, name);
  return descriptor;
}

// Elsewhere a file's date shows afterwards whether it has changed, which is cheaper.
void Effects::note_content(const std::string& path, const os::Status& file) {
  if (os::wall_now() - file.changed > key::kAssumedLag) return;
  const auto [known, is_new] = dated_by_writers_.try_emplace(file.device);
  if (is_new) known->second = os::mount_of(path).dated_by_writers;
  if (!known->second) return;
  os::attempt([&] {
    if (const auto found = key::digest_file(path, nullptr)) {
      contents_.emplace(path, wire::bytes_of(found->digest));
    }
  });
}

void Effects::note_status(std::string path, const Name& name) {
  std::string status = entry::status_of(path);
  // One missing directory stands for every file that was looked for below it.
  for (std::string parent; status == entry::kNothing && (parent = directory_of(path)) != path &&
                           entry::status_of(parent) == entry::kNothing;) {
    path = parent;
  }
  const auto [sight, is_new] = sights_.try_emplace(path);
  if (is_new) sight->second = {resolver_.resolve(path, false, name.thread).end, std::move(status)};
  if (!name.overwrites) sight->second.is_indifferent = false;
}

void Effects::note_listing(const std::string& path, const std::string& end) {
  const Words now = os::list_directory(end);
  std::set<std::string> names(now.begin(), now.end());
  for (const auto& [changed, change] : changes_) {
    if (directory_of(changed) != end) continue;
    if (change.before) {
      names.emplace(file_name(changed));
    } else {
      names.erase(std::string(file_name(changed)));
    }
  }
  const std::string listing = entry::listing_of({names.begin(), names.end()});
  if (listings_.emplace(path, listing).first->second != listing) {
    throw Uncacheable(path + " held other names while it ran");
  }
}

std::optional<Effects::Change> Effects::prepare(const Name& name, Edit edit) {
  Change change{name, edit, resolver_.resolve(name.path, name.follow, name.thread)};
  const std::string& end = change.way.end;
  if (is_of_kernel(end, true) || end.ends_with(" (deleted)")) return std::nullopt;
  if (is_made(end)) return change;
  change.before = peek_at_link(end);
  if (edit != Edit::replace && (!change.before || edit != Edit::append)) use(name, Use::look);
  return change;
}

void Effects::abandon(const Change& change) { use(change.name, Use::look); }

void Effects::commit(const Change& change) {
  const std::string& end = change.way.end;
  const std::string& path = change.name.path;
  resolver_.forget();
  if (is_made(end)) return;
  if (change.edit == Edit::move_away)
    throw Uncacheable("it moves " + path + ", which it did not make");
  if (change.before && !change.before->is_file() && !change.before->is_link()) {
    throw Uncacheable("it changes " + path + ", which was there before and is not a plain file");
  }
  if (const std::string own = resolver_.resolve(path, false, change.name.thread).end;
      std::ranges::count(change.way.links, own) != 0) {
    throw Uncacheable("the output " + path + " is not a plain file");
  }
  const auto first = changes_.emplace(end, change).first;
  if (change.edit != Edit::append && first->second.edit == Edit::append) {
    first->second.edit = Edit::update;
  }
  if (!change.before || (change.edit != Edit::update && change.edit != Edit::append))
    made_.insert(end);
}

void Effects::finish(Trace& trace) {
  for (const auto& [end, change] : changes_) {
    if (!is_made(directory_of(end))) finish_change(change, trace);
  }
  for (const auto& [path, end] : read_) trace.inputs.present.insert(path);
  trace.inputs.listings = listings_;
  trace.inputs.contents = contents_;
  finish_sights(trace.inputs);
}

void Effects::finish_change(const Change& change, Trace& trace) {
  const std::string& end = change.way.end;
  const std::string path = change.way.is_transient ? shortened(end) : change.name.path;
  const auto now = os::link_status(end);
  if (!now) {
    if (change.before) throw Uncacheable("it removes " + path + ", which it did not make");
    return;
  }
  if (change.before && !made_.contains(end) && now->same_state(*change.before)) return;

  const auto is_this = [&](const auto& read) { return read.second == end; };
  const bool was_read = std::erase_if(read_, is_this) > 0;
  if (change.edit == Edit::append && !was_read) {
    trace.appended.push_back(path);
  } else if (change.before && (was_read || change.edit == Edit::update)) {
    trace.updated.push_back(path);
  } else {
    trace.outputs.push_back(path);
    if (change.before && now->same_file(*change.before)) trace.rewritten.push_back(path);
    if (!now->is_directory()) return;
    // What the command did in there is not recorded, and holds only for a new directory.
    trace.inputs.statuses.emplace(path, entry::kNothing);
    for (const auto& below : std::filesystem::recursive_directory_iterator(path)) {
      trace.outputs.push_back(below.path());
    }
  }
}

void Effects::finish_sights(Inputs& inputs) const {
  for (const auto& [path, sight] : sights_) {
    const auto change = changes_.find(sight.end);
    if (change != changes_.end()) {
      if (!sight.is_indifferent) inputs.statuses.emplace(path, sight.status);
    } else if (sight.status == entry::kNothing) {
      inputs.absent.insert(path);
    } else if (!read_.contains(path) || !is_in_system(path)) {
      // Its time may have stood for its content, as it does for make and for Python's bytecode.
      if (peek(path).value_or(os::Status{}).is_file() && ::access(path.c_str(), R_OK) == 0 &&
          !(is_compiler_ && is_in_system(path)) && !is_of_kernel(sight.end, false)) {
        inputs.present.insert(path);
      }
      // A file that is read shows that its directory is there.
      const std::string inside = path_in(path, "");
      const auto below = read_.lower_bound(inside);
      if (sight.status != "a directory" || below == read_.end() ||
          !below->first.starts_with(inside)) {
        inputs.statuses.emplace(path, sight.status);
      }
    }
  }
}

}  // namespace hotstart::toolchain
