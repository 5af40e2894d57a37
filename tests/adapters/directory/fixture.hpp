#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "adapters/directory/synced_directory.hpp"
#include "core/disk/maintenance.hpp"
#include "support/faults.hpp"
#include "support/log_capture.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::directory {

namespace fs = std::filesystem;

/// What a directory holds: each file's content, and `-> target` for each link.
using Contents = std::map<std::string, std::string>;

inline Contents contents_of(const fs::path& directory) {
  Contents contents;
  for (const auto& item : fs::recursive_directory_iterator(directory)) {
    const std::string name = item.path().lexically_relative(directory);
    if (item.is_symlink()) {
      contents[name] = "-> " + fs::read_symlink(item).native();
    } else if (item.is_regular_file()) {
      contents[name] = test::read_file(item);
    }
  }
  return contents;
}

/// One `hotstart run --dir`, whose tool is the test itself.
struct Job {
  explicit Job(const Settings& settings)
      : store(settings), site(store, "tool"), synced(store, Key("tool"), site.path(), &site) {}

  [[nodiscard]] fs::path path(std::string_view name) const { return fs::path(site.path()) / name; }
  [[nodiscard]] Contents contents() const { return contents_of(site.path()); }

  void write(const Contents& files) const {
    for (const auto& [name, content] : files) test::write_file(path(name), content);
  }

  /// Returns how many files it has published.
  std::size_t finish(Writer writer = Writer::succeeded) {
    synced.finish(writer);
    return synced.published();
  }

  Repository store;
  SharedFolder site;
  SyncedDirectory synced;
};

class MirrorTest : public ::testing::Test {
 protected:
  [[nodiscard]] Settings here() const { return {.dir = top / "cache"}; }

  /// A host with a cache of its own, and the remote that all share.
  [[nodiscard]] Settings on_host(const std::string& name, const std::string& options = {}) const {
    fs::create_directories(top / "remote");
    return {.dir = top / name, .remote = "file://" + (top / "remote").native() + options};
  }

  static std::size_t publish(const Settings& settings, const Contents& files) {
    Job job(settings);
    job.write(files);
    return job.finish();
  }

  /// What the cache gives to an empty directory.
  static Contents restored(const Settings& settings) {
    const test::TempDir directory;
    Repository store(settings);
    restore(store, store.read(Key("tool")), directory.path(), true);
    return contents_of(directory.path());
  }

  /// The files of the entries that hold `text`.
  [[nodiscard]] std::vector<fs::path> entries_with(std::string_view text) const {
    const disk::Layout layout(top / "cache", 0);
    std::vector<fs::path> found;
    for (const Digest& key : disk::list_keys(layout)) {
      const std::string path = layout.path({key});
      if (test::read_file(path).find(text) != std::string::npos) found.emplace_back(path);
    }
    return found;
  }

  test::TempDir top;
  test::LogCapture log;
};

}  // namespace hotstart::directory
