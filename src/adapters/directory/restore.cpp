#include "adapters/directory/restore.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "adapters/directory/tree.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "base/os/parallel.hpp"
#include "core/entry/member_file.hpp"
#include "core/key/file_digest.hpp"

namespace hotstart::directory {
namespace {

class Restoration {
 public:
  Restoration(Repository& store, const std::string& directory, bool alone)
      : store_(store), directory_(directory), alone_(alone), found_(scan_tree(directory)) {}

  Restored run(const Listing& listing, bool keep_unlisted) {
    for (const auto& [path, status] : found_) {
      if (keep_unlisted && !listing.contains(path) && !is_transient(path) &&
          !NinjaBuilds::is_log(path)) {
        unlisted_.insert(path);
        restored_.has_unlisted |= !status.is_directory();
      }
    }
    choose(listing);
    rank_times();
    make_directories();
    os::in_stretches(std::span(items_), store_.threads(), [this](Item& item) { place(item); });
    withdraw_incomplete_sets();
    if (alone_) settle_times();
    return collect();
  }

 private:
  struct Item {
    const std::string* path;
    const ListedFile* record;
    os::Duration backdated{};
    /// Set once it is in the directory.
    std::optional<os::Status> status{};
    bool was_there = false;
    bool lost = false;
    std::string fault{};
  };

  [[nodiscard]] std::string absolute(std::string_view path) const {
    return std::string(directory_).append("/").append(path);
  }

  void choose(const Listing& listing) {
    std::map<std::uint64_t, std::uint64_t, std::greater<>> bytes_by_revision;
    for (const auto& [path, record] : listing) bytes_by_revision[record.revision] += record.size;
    std::uint64_t room = store_.config().max_size;
    std::erase_if(bytes_by_revision, [&](const auto& batch) {
      if (batch.second > room) return true;
      room -= batch.second;
      return false;
    });
    for (const auto& [path, record] : listing) {
      if (record.kind == ListedFile::Kind::removed) continue;
      // Another job's ninja could see it before it was verified.
      if (!alone_ && NinjaBuilds::is_log(path) && !found_.contains(path)) continue;
      if (bytes_by_revision.contains(record.revision)) {
        items_.push_back({&path, &record});
      } else {
        restored_.lost.insert(record.content);
      }
    }
  }

  void rank_times() {
    std::vector<os::Duration> times;
    times.reserve(items_.size());
    for (const Item& item : items_) times.push_back(item.record->modified);
    std::ranges::sort(times);
    for (Item& item : items_) {
      item.backdated =
          os::Duration(std::ranges::lower_bound(times, item.record->modified) - times.begin());
    }
  }

  /// Files that were in place are backdated with the new ones, to keep their order.
  void settle_times() {
    NinjaBuilds& builds = restored_.builds.emplace(directory_);
    std::set<std::string> proved;
    for (Item& item : items_) {
      if (!item.status || !NinjaBuilds::is_log(*item.path)) continue;
      const std::filesystem::path log = absolute(*item.path);
      if (const NinjaBuilds::Seal* const seal = builds.verify(*item.path)) {
        for (const auto& file : *seal) {
          proved.insert((log.parent_path() / file.first).lexically_normal());
        }
      } else {
        os::unlink(log);
        item.status.reset();
      }
    }
    const bool any_new = std::ranges::any_of(items_, [](const Item& item) {
      return item.status && !item.was_there && !NinjaBuilds::is_log(*item.path);
    });
    for (Item& item : items_) {
      if (!item.status || !item.status->is_file()) continue;
      if (!proved.empty() &&
          proved.contains(std::filesystem::path(absolute(*item.path)).lexically_normal())) {
        set_time(item, item.record->modified);
      } else if (any_new && item.was_there) {
        set_time(item, item.backdated);
      }
    }
    builds.start_job();
  }

  void set_time(Item& item, os::Duration time) const {
    if (item.status->modified == time) return;
    const os::Fd file = os::open_for_reading(absolute(*item.path));
    file.set_modified(time);
    item.status = file.status();
  }

  /// Jobs may have published a file or a link under a name that another used for a directory. The
  /// directory wins, so nothing is ever written through a link.
  void make_directories() {
    std::set<std::string_view> directories;
    for (const Item& item : items_) {
      auto parent = parent_of(*item.path);
      while (!parent.empty() && directories.insert(parent).second) parent = parent_of(parent);
    }
    std::erase_if(items_, [&](const Item& item) { return directories.contains(*item.path); });
    if (alone_) remove_strays(directories);

    std::set<std::string_view> blocked;
    for (const std::string_view path : directories) {
      const auto there = found_.find(path);
      if (blocked.contains(parent_of(path)) ||
          (there != found_.end() && !there->second.is_directory())) {
        blocked.insert(path);
      } else if (there == found_.end()) {
        os::make_directory(absolute(path), 0700);
      }
    }
    std::erase_if(items_,
                  [&](const Item& item) { return blocked.contains(parent_of(*item.path)); });
  }

  /// Nothing is known of a file that was never published: a killed job may have left it, as it may
  /// a lock that would block the next one for ever.
  void remove_strays(const std::set<std::string_view>& directories) {
    std::erase_if(found_, [&](const auto& file) {
      const auto& [path, status] = file;
      const auto wanted = [](const Item& item) -> const std::string& { return *item.path; };
      if (status.is_directory() ? directories.contains(path)
                                : std::ranges::binary_search(items_, path, {}, wanted)) {
        return false;
      }
      if (unlisted_.contains(path) && !directories.contains(path)) return false;
      os::remove_tree(absolute(path));
      return true;
    });
  }

  void place(Item& item) const noexcept {
    try {
      const auto there = found_.find(*item.path);
      const os::Status* const present = there != found_.end() ? &there->second : nullptr;
      if (item.record->kind == ListedFile::Kind::link) {
        place_link(item, present);
      } else {
        place_file(item, present);
      }
    } catch (const std::exception& error) {
      item.fault = error.what();
    }
  }

  void place_link(Item& item, const os::Status* present) const {
    const std::string path = absolute(*item.path);
    item.was_there = present != nullptr && present->is_link() &&
                     std::filesystem::read_symlink(path) == item.record->content;
    if (!item.was_there) {
      if (present != nullptr && !make_way(path)) return;
      std::filesystem::create_symlink(item.record->content, path);
    }
    item.status = os::link_status(path);
  }

  void place_file(Item& item, const os::Status* present) const {
    const ListedFile& record = *item.record;
    const std::string path = absolute(*item.path);
    const bool looks_right =
        present != nullptr && present->is_file() && present->size == record.size &&
        (present->modified == record.modified || is_backdated(present->modified)) &&
        (present->mode & 0777) == record.mode;
    if (present != nullptr && !looks_right && !make_way(path)) return;
    // Another job's start has verified it.
    if (looks_right && !alone_) return keep(item, *present);

    const std::optional<Content> content = store_.load(record.content);
    item.lost = !content;
    if (looks_right) {
      if (content ? entry::holds(os::open_for_reading(path), content->bytes)
                  : has_digest(path, record.content)) {
        return keep(item, *present);
      }
      os::unlink(path);
    }
    if (content) item.status = write(path, item, content->bytes);
  }

  static void keep(Item& item, const os::Status& status) {
    item.status = status;
    item.was_there = true;
  }

  static bool has_digest(const std::string& path, std::string_view digest) {
    const auto found = key::digest_file(path, nullptr);
    return found && wire::bytes_of(found->digest) == digest;
  }

  [[nodiscard]] bool make_way(const std::string& path) const {
    if (alone_) os::unlink(path);
    return alone_;
  }

  /// A running tool must never see part of a file. With none running, the rename is saved: if this
  /// process is killed, the next start finds that the file is wrong.
  [[nodiscard]] std::optional<os::Status> write(const std::string& path, const Item& item,
                                                std::string_view bytes) const {
    const std::string written = alone_ ? path : absolute(os::random_name() + ".tmp");
    const os::Fd file = os::create_exclusive(written, 0600);
    if (!file) throw os::Error(EEXIST, "create", written);
    try {
      file.write_at(0, bytes);
      file.set_mode(item.record->mode);
      file.set_modified(item.backdated);
      if (alone_ || os::rename_unless_taken(written, path)) return file.status();
    } catch (const os::Error& error) {
      os::unlink(written);
      throw os::Error(error.code().value(), "write", path);
    }
    os::unlink(written);
    return std::nullopt;
  }

  /// Tools take one file of a kernel's folder as proof of the others. So what was published
  /// together in a folder comes back whole or not at all.
  void withdraw_incomplete_sets() {
    const auto set_of = [](const Item& item) {
      return std::pair(parent_of(*item.path), item.record->revision);
    };
    std::set<std::pair<std::string_view, std::uint64_t>> incomplete;
    for (const Item& item : items_) {
      if (!item.status && (item.lost || !item.fault.empty())) incomplete.insert(set_of(item));
    }
    for (Item& item : items_) {
      std::string_view folder = parent_of(*item.path);
      if (folder.empty() || !incomplete.contains(set_of(item))) continue;
      if (!alone_ && (item.was_there || !item.status)) continue;
      os::unlink(absolute(*item.path));
      item.status.reset();
      while (alone_ && !folder.empty() && os::remove_directory(absolute(folder))) {
        folder = parent_of(folder);
      }
    }
  }

  Restored collect() {
    for (Item& item : items_) {
      if (restored_.fault.empty()) restored_.fault = std::move(item.fault);
      if (item.lost) restored_.lost.insert(item.record->content);
      if (!item.status) continue;
      restored_.files.emplace_hint(restored_.files.end(), *item.path,
                                   SyncedFile{*item.record, *item.status});
    }
    return std::move(restored_);
  }

  Repository& store_;
  const std::string& directory_;
  bool alone_;
  Tree found_;
  /// Those of `found_` that may stay.
  std::set<std::string> unlisted_;
  /// Sorted by path.
  std::vector<Item> items_;
  Restored restored_;
};

}  // namespace

Restored restore(Repository& store, const Listing& listing, const std::string& directory,
                 bool alone, bool keep_unlisted) {
  return Restoration(store, directory, alone).run(listing, keep_unlisted);
}

}  // namespace hotstart::directory
