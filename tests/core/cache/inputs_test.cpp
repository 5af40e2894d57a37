#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "core/cache/fixture.hpp"
#include "core/key/access.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

class Inputs : public CacheTest {
 protected:
  /// "Compiles" the header below `root`, through a cache that has seen the earlier compiles.
  std::string build(const fs::path& root) {
    const auto compile = [&] {
      compiles.add();
      return Files{{"out", read_file(root / "include/tile.h")}}
          .depends_on(root / "include/tile.h")
          .depends_on_absence(root / "first");
    };
    return std::string(
        cache.get_or_compile(key, compile, {.roots = {temp.path(), root}}).text("out"));
  }

  /// Writes until the file system's clock has passed the present moment.
  static void edit_later(const fs::path& file, std::string_view content) {
    const os::Duration now = os::wall_now();
    await([&] { return os::status(write_file(file, content))->changed > now; });
  }

  Cache cache = open();
  fs::path tree = temp / "tree";
  fs::path header = write_file(tree / "include/tile.h", "16");
};

TEST_F(Inputs, AnEditThatKeepsSizeAndMtimeIsAMiss) {
  EXPECT_EQ(build(tree) + build(tree), "1616");
  const auto mtime = fs::last_write_time(header);
  fs::last_write_time(write_file(header, "32"), mtime);
  EXPECT_EQ(cache.claim(key, {.roots = {temp.path(), tree}}).miss_reason(),
            "an input differs: " + header.native() + " has changed");
  EXPECT_EQ(build(tree) + build(tree), "3232");
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_EQ(cache.stats().stale, 2U);
}

TEST_F(Inputs, AreCheckedInTheCallersOwnTree) {
  build(tree);
  write_file(temp / "same/include/tile.h", "16");
  write_file(temp / "edited/include/tile.h", "64");
  EXPECT_EQ(build(temp / "same/"), "16");
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_EQ(build(temp / "edited"), "64");
  EXPECT_FALSE(cache.get(key)) << "without the roots, nothing can be checked";
}

TEST_F(Inputs, ARootMatchesOnlyWholeNames) {
  const fs::path sibling = write_file(temp / "tree-2/tile.h", "16");
  cache.put(key, Files().depends_on(sibling), {.roots = {tree}});
  EXPECT_TRUE(cache.get(key));
}

TEST_F(Inputs, AFileThatAppearsOrDisappearsIsAMiss) {
  const Options options{.roots = {temp.path(), tree}};
  build(tree);
  fs::create_directory(tree / "first");
  EXPECT_TRUE(has(cache.claim(key, options).miss_reason(), "first has appeared"));
  fs::remove(header);
  EXPECT_TRUE(has(cache.claim(key, options).miss_reason(), "tile.h is gone"));
}

TEST_F(Inputs, AResultIsNotStoredIfAnInputChangedDuringItsCompile) {
  const Entry entry = cache.get_or_compile(key, [&] {
    Files files{{"out", read_file(header)}};
    edit_later(header, "32");
    return files.depends_on(header);
  });
  EXPECT_EQ(entry.text("out"), "16");
  EXPECT_FALSE(cache.get(key));
  EXPECT_TRUE(log.mentions("tile.h changed during the compile"));
}

TEST_F(Inputs, AResultIsNotStoredIfAPathOrAVariableCameToMeanSomethingElse) {
  write_file(temp / "other/include/tile.h", "32");
  fs::create_directory_symlink(tree, temp / "current");
  fs::create_directory_symlink("current", temp / "outer");
  const fs::path before = fs::current_path();
  const auto is_stored = [&](const Files& files, const std::function<void()>& change) {
    const Key fresh = numbered(compiles.add() + 1);
    cache.get_or_compile(fresh, [&] {
      edit_later(temp / "tick", "");
      change();
      return files;
    });
    return cache.get(fresh).has_value();
  };
  const Files through_links = Files().depends_on(temp / "outer/include/tile.h");
  EXPECT_TRUE(is_stored(through_links, [&] { write_file(tree / "include/new.h", ""); }));
  EXPECT_FALSE(is_stored(through_links, [&] {
    fs::remove(temp / "current");
    fs::create_directory_symlink("other", temp / "current");
  }));
  fs::current_path(tree);
  EXPECT_FALSE(
      is_stored(Files().depends_on("include/tile.h"), [&] { fs::current_path(temp / "other"); }));
  fs::current_path(before);
  EXPECT_FALSE(is_stored(Files().depends_on(header), [&] {
    fs::rename(tree, temp / "old");
    fs::rename(temp / "other", tree);
  }));
  std::optional<Variable> set;
  EXPECT_FALSE(is_stored(Files().depends_on_variable("TILE"), [&] { set.emplace("TILE", "1"); }));
}

/// This host's clock is put ahead of the one that dates the files.
class InputsOnAFileServer : public Inputs {
 protected:
  InputsOnAFileServer() { server.pretend_network(); }

  bool is_stored(const Files& files, const std::function<void()>& change = [] {}) {
    const Key fresh = numbered(compiles.add() + 1);
    // So that the files are older than the time that reading the clock takes.
    os::sleep_for(std::chrono::milliseconds(100));
    cache.get_or_compile(fresh, [&] {
      const os::Duration start = os::status(write_file(temp / "tick", ""))->changed;
      await([&] {
        return os::status(write_file(temp / "tick", ""))->changed >
               start + std::chrono::milliseconds(20);
      });
      change();
      return files;
    });
    return cache.get(fresh).has_value();
  }

  Faults server;
};

TEST_F(InputsOnAFileServer, AChangeDuringTheCompileIsSeenHoweverFarItsClockLags) {
  fs::create_directory_symlink(tree, temp / "link");
  const Files files = Files().depends_on(temp / "link/include/tile.h").depends_on_listing(tree);
  for (const auto lag : {std::chrono::hours(1), std::chrono::hours(10'000)}) {
    server.advance_clocks(lag);
    EXPECT_TRUE(is_stored(files));
    EXPECT_FALSE(is_stored(files, [&] { write_file(header, std::to_string(lag.count())); }));
    EXPECT_FALSE(is_stored(files, [&] { write_file(tree / std::to_string(lag.count()), ""); }));
    EXPECT_FALSE(is_stored(files, [&] {
      fs::remove(temp / "link");
      fs::create_directory_symlink(tree, temp / "link");
    }));
  }
  EXPECT_FALSE(fs::exists(fs::temp_directory_path() / ".hotstart-clock"));
}

TEST_F(InputsOnAFileServer, WhereItsClockCannotBeReadARecentFileCountsOnceItHasBeenSeen) {
  server.advance_clocks(std::chrono::hours(20));
  server.fail(os::Call::create, EROFS, ".hotstart-clock");
  const Files files = Files().depends_on(header);
  EXPECT_FALSE(is_stored(files, [&] { write_file(header, "32"); }));
  EXPECT_TRUE(is_stored(files));
  EXPECT_FALSE(is_stored(files, [&] { write_file(header, "64"); }));
  const Files old = Files().depends_on(write_file(tree / "old.h", ""));
  server.advance_clocks(std::chrono::days(30));
  EXPECT_TRUE(is_stored(old));
}

// An edit that seems older than the compile is just what a writer with a lagging clock leaves.
TEST_F(InputsOnAFileServer, WhereWritersDateFilesARecentOneCountsOnceItHasBeenSeen) {
  server.pretend_writers_clocks();
  const Files files = Files().depends_on(header);
  EXPECT_FALSE(is_stored(files));
  EXPECT_TRUE(log.mentions("another host's clock"));
  EXPECT_TRUE(is_stored(files));
  write_file(header, "32");
  EXPECT_FALSE(is_stored(files));
}

TEST_F(InputsOnAFileServer, WhereWritersDateFilesADigestFromBeforeTheReadDecides) {
  server.pretend_writers_clocks();
  Files files;
  detail::Access::depend(files, detail::ConditionKind::file, header,
                         std::string(wire::bytes_of(Sha256::of("16"))));
  EXPECT_TRUE(is_stored(files));
  write_file(header, "32");
  EXPECT_FALSE(is_stored(files));
  EXPECT_TRUE(log.mentions("tile.h changed during the compile"));
}

TEST_F(Inputs, AFileOfItsKeyMayBeLinkedDuringTheCompile) {
  const Key by_content("kernel", {{"source", File(header)}});
  cache.get_or_compile(by_content, [&] {
    const os::Duration started = os::wall_now();
    await([&] {
      fs::remove(temp / "link");
      fs::create_hard_link(header, temp / "link");
      return os::status(header)->changed > started;
    });
    return Files{};
  });
  EXPECT_TRUE(cache.get(by_content));
}

TEST_F(Inputs, AResultIsNotStoredIfAFileOfItsKeyChanged) {
  const Key by_content("kernel", {{"sources", Value::list({File(header)})}});
  write_file(header, "32");
  EXPECT_EQ(cache.get_or_compile(by_content, compiler("32")).text("out"), "32");
  EXPECT_FALSE(cache.get(by_content));

  write_file(header, "16");
  cache.get_or_compile(by_content, [&] {
    edit_later(header, "32");
    edit_later(header, "16");
    return Files{{"out", "32"}};
  });
  EXPECT_FALSE(cache.get(by_content));
}

}  // namespace
}  // namespace hotstart::test
