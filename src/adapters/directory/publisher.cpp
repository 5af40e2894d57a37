#include "adapters/directory/publisher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/buffer.hpp"
#include "base/os/parallel.hpp"
#include "base/os/writers.hpp"
#include "core/key/file_age.hpp"

namespace hotstart::directory {
namespace {

/// Some tools close a file between the steps of making it.
constexpr os::Duration kSettleTime = std::chrono::seconds(2);
/// How long a finished file waits for the others of its folder, one of which may be a log.
constexpr os::Duration kFolderPatience = std::chrono::minutes(1);
/// A file is held in memory while it is stored, so these go one at a time.
constexpr std::uint64_t kLargeFile = std::uint64_t{16} << 20;

os::Duration age_of(const std::string& path, const os::Status& status) {
  return abs(os::wall_now() - key::seen_unchanged_since(path, status, nullptr));
}

bool has_unchanged(const Tree& tree, const std::string& path, const os::Status& status) {
  const auto found = tree.find(path);
  return found != tree.end() && found->second.same_state(status);
}

}  // namespace

Publisher::Publisher(Repository& store, Key scope, std::string directory, Restored restored,
                     WriteWatch* watch, JobInputs* inputs)
    : store_(store),
      scope_(std::move(scope)),
      directory_(std::move(directory)),
      watch_(watch),
      inputs_(inputs),
      opened_directory_(os::open_for_reading(directory_)),
      synced_(std::move(restored.files)),
      builds_(std::move(restored.builds)),
      lost_(std::move(restored.lost)) {
  std::erase_if(synced_,
                [&](const auto& file) { return lost_.contains(file.second.record.content); });
}

std::size_t Publisher::publish(Writer writer) {
  Tree tree = scan_tree(directory_);
  if (builds_ && writer != Writer::failed && builds_->seal_changed(tree)) {
    tree = scan_tree(directory_);
  }
  Listing changes = removals(tree);
  const Tree changed = changed_files(tree);
  Tree files = changed;
  keep_finished(files, writer);
  if (inputs_ != nullptr) keep_proved(files, changed, writer);
  if (files.empty() && changes.empty()) return 0;

  const Listing listing =
      inputs_ != nullptr ? inputs_->select(store_.read(scope_)) : store_.read(scope_);
  auto revision = static_cast<std::uint64_t>(os::wall_now().count());
  for (const auto& [path, record] : listing) {
    if (record.kind == ListedFile::Kind::file && !lost_.contains(record.content)) {
      stored_.insert(record.content);
    }
    if (files.contains(path)) revision = std::max(revision, record.revision + 1);
  }

  std::size_t count = 0;
  for (Candidate& file : store_all(files)) {
    if (file.refused) refused_[*file.path] = *file.status;
    if (!file.record) continue;
    ListedFile& record = *file.record;
    // A job that shares the directory may have published it, or restored it.
    const auto listed = listing.find(*file.path);
    if (listed != listing.end() && is_backdated(record.modified) &&
        record.content == listed->second.content) {
      record.modified = listed->second.modified;
    }
    if (listed != listing.end() && listed->second.same_as(record)) {
      record.revision = listed->second.revision;
    } else {
      record.revision = revision;
      changes[*file.path] = record;
    }
    if (record.revision == revision || lost_.erase(record.content) != 0) ++count;
    synced_[*file.path] = {std::move(record), *file.status};
  }
  if (inputs_ != nullptr) changes = inputs_->qualify(std::move(changes));
  if (!changes.empty()) store_.add(scope_, changes);
  return count;
}

void Publisher::distrust_changes() {
  for (const auto& [path, status] : changed_files(scan_tree(directory_))) refused_[path] = status;
}

Listing Publisher::removals(const Tree& tree) {
  // Whoever removes or moves the directory itself is making room, not judging the files.
  const auto top = os::link_status(directory_);
  if (!opened_directory_ || opened_directory_.status().links == 0 || !top ||
      !top->same_file(opened_directory_.status())) {
    synced_.clear();
    opened_directory_ = os::open_for_reading(directory_);
  }
  Listing removed;
  std::erase_if(synced_, [&](const auto& file) {
    const auto now = tree.find(file.first);
    if (now != tree.end() && !now->second.is_directory()) return false;
    // It outranks the record that we had, and no other that a job has published since.
    removed[file.first] = {.revision = file.second.record.revision + 1,
                           .kind = ListedFile::Kind::removed,
                           .modified = os::wall_now()};
    return true;
  });
  return removed;
}

Tree Publisher::changed_files(const Tree& tree) const {
  Tree changed;
  for (const auto& [path, status] : tree) {
    if (!status.is_file() && !status.is_link()) continue;
    const auto known = synced_.find(path);
    if (known != synced_.end() && known->second.status.same_state(status)) continue;
    if (!is_transient(path) && !has_unchanged(refused_, path, status))
      changed.emplace(path, status);
  }
  return changed;
}

void Publisher::keep_finished(Tree& files, Writer writer) {
  std::set<std::string, std::less<>> unfinished_folders;
  left_files_unsure_ = false;
  std::erase_if(files, [&](const auto& item) {
    const auto& [path, status] = item;
    bool is_open = false;
    if (status.is_file()) {
      os::attempt([&] { is_open = os::has_writers(directory_ + '/' + path); });
    }
    const bool has_settled =
        writer == Writer::running && age_of(directory_ + '/' + path, status) >= kSettleTime;
    if (!is_open && (writer == Writer::succeeded || has_settled)) return false;
    left_files_unsure_ = left_files_unsure_ || !is_open;
    if (!parent_of(path).empty()) unfinished_folders.emplace(parent_of(path));
    return true;
  });
  if (writer == Writer::succeeded) return;
  std::erase_if(files, [&](const auto& item) {
    return unfinished_folders.contains(parent_of(item.first)) &&
           age_of(directory_ + '/' + item.first, item.second) < kFolderPatience;
  });
}

// A tool takes one file of a kernel's folder as proof of the others, so they are left out together.
void Publisher::keep_proved(Tree& files, const Tree& changed, Writer writer) {
  doubt_ = changed.empty() ? "" : inputs_->doubt();
  withheld_ = changed.size();
  if (!doubt_.empty()) return files.clear();
  WriteWatch::Paths doubtful;
  for (const auto& [path, status] : changed) {
    if (status.is_file() && !(builds_ && builds_->has_sealed(path, status))) doubtful.insert(path);
  }
  const Uses& uses = inputs_->uses();
  doubtful = watch_ != nullptr
                 ? watch_->doubtful(std::move(doubtful), writer == Writer::succeeded, uses)
                 : WriteWatch::Paths();
  for (const auto& [path, status] : changed) {
    // Another job's start dates what it restores.
    if (!status.is_file() || is_backdated(status.modified) || uses.has_maker_of(path) ||
        NinjaBuilds::is_seal(path))
      continue;
    if (doubtful.insert(path).second)
      doubt_ = "the writer of " + path + " did not say what it used";
  }
  std::set<std::string_view> folders;
  for (const std::string& path : doubtful) folders.insert(parent_of(path));
  folders.erase("");
  const auto is_withheld = [&](const auto& file) {
    return doubtful.contains(file.first) || folders.contains(parent_of(file.first));
  };
  withheld_ = std::ranges::count_if(changed, is_withheld);
  std::erase_if(files, is_withheld);
}

std::vector<Publisher::Candidate> Publisher::store_all(const Tree& files) {
  std::vector<Candidate> all;
  all.reserve(files.size());
  for (const auto& [path, status] : files) all.push_back({&path, &status});
  const auto large = std::ranges::partition(
      all, [](const Candidate& file) { return file.status->size < kLargeFile; });
  const auto store = [this](Candidate& file) {
    try {
      store_one(file);
    } catch (const std::exception& error) {
      file.refused = true;
      store_.warn("file",
                  fmt::format("{}/{} is not kept: {}", directory_, *file.path, error.what()));
    }
  };
  os::in_stretches(std::span(all.begin(), large.begin()), store_.threads(), store);
  std::ranges::for_each(large, store);
  return all;
}

void Publisher::store_one(Candidate& file) {
  const os::Status& status = *file.status;
  if (status.is_link()) {
    auto target = inner_target(directory_, *file.path);
    file.refused = !target;
    if (target)
      file.record = ListedFile{.kind = ListedFile::Kind::link, .content = std::move(*target)};
    return;
  }
  if (status.size > store_.config().max_size) {
    throw Error(fmt::format("it has {} bytes, more than max_size", status.size));
  }
  // Read once, so that the bytes which are stored are those which were hashed.
  const os::Fd opened = os::open_for_reading(directory_ + '/' + *file.path);
  if (!opened || !status.same_state(opened.status())) return;
  os::Buffer bytes = os::Buffer::allocate(status.size);
  opened.read_at(0, bytes.data(), status.size);
  if (!status.same_state(opened.status())) return;

  std::string digest(wire::bytes_of(Sha256::of(bytes.view())));
  std::unique_lock lock(stored_mutex_);
  const bool is_new = stored_.insert(digest).second;
  lock.unlock();
  if (is_new) store_.save(digest, bytes.view());
  file.record = ListedFile{.mode = status.mode & 0777,
                           .modified = status.modified,
                           .size = status.size,
                           .content = std::move(digest)};
}

}  // namespace hotstart::directory
