#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "core/cache/fixture.hpp"
#include "core/disk/maintenance.hpp"
#include "insight/sinks/counters.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

class OddMachine : public CacheTest {
 protected:
  /// Every name below `root`, with what would show a write or a touch.
  static std::map<fs::path, os::Duration> snapshot(const fs::path& root) {
    std::map<fs::path, os::Duration> times;
    for (const auto& item : fs::recursive_directory_iterator(root)) {
      times[item.path()] = os::status(item.path())->changed;
    }
    return times;
  }

  void refuse_writes_below(const std::string& root) {
    faults.set_rule([root](os::Call call, std::string_view path) {
      const bool writes = call == os::Call::create || call == os::Call::make_directory;
      return writes && path.starts_with(root) ? EROFS : 0;
    });
  }

  fs::path home = temp / "home";
  Variable home_variable{"HOME", home};
  Variable tmp_variable{"TMPDIR", temp.path()};
};

TEST_F(OddMachine, TheDefaultDirectoryIsPrivateAndTagged) {
  Cache().put(key, {});
  EXPECT_EQ(fs::status(home / ".cache/hotstart").permissions(), fs::perms(0700));
  EXPECT_TRUE(read_file(home / ".cache/hotstart/CACHEDIR.TAG")
                  .starts_with("Signature: 8a477f597d28d172789f06886806bc55"));
  const Variable xdg("XDG_CACHE_HOME", temp / "xdg");
  EXPECT_FALSE(Cache().get(key));
  EXPECT_TRUE(fs::exists(temp / "xdg/hotstart"));
  EXPECT_TRUE(log.warnings().empty());
}

TEST_F(OddMachine, TheTagDoesNotHideAUsersOwnFilesFromBackups) {
  write_file(dir / "thesis.tex", "mine");
  fetch();
  EXPECT_FALSE(fs::exists(dir / "CACHEDIR.TAG"));
  EXPECT_TRUE(fs::exists(dir / "v1/CACHEDIR.TAG"));
}

TEST_F(OddMachine, ADefaultDirectoryThatOthersCanWriteIsNotUsed) {
  Cache().put(key, {{"out", "planted"}});
  fs::permissions(home / ".cache/hotstart", fs::perms::all);
  EXPECT_EQ(Cache().get_or_compile(key, compiler()).text("out"), "code");
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], "other users can write " + home.native()));
  EXPECT_TRUE(Cache().get(key)) << "from the private temporary directory";
}

TEST_F(OddMachine, ADefaultDirectoryOnAReadOnlyImageStillGivesHits) {
  Cache().put(key, {{"out", "baked"}});
  refuse_writes_below(home);
  EXPECT_EQ(Cache().get_or_compile(key, compiler()).text("out"), "baked");
  Cache().put(numbered(1), {});
  EXPECT_TRUE(Cache().get(numbered(1)));
}

TEST_F(OddMachine, AChosenDirectoryThatCannotBeWrittenCostsOneWarning) {
  refuse_writes_below(dir);
  Cache cache = open();
  for (int round = 0; round < 6; ++round) {
    EXPECT_EQ(read_file(cache.get_or_compile(numbered(round % 3), compiler()).path("out")), "code");
  }
  EXPECT_EQ(compiles.value(), 3);
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], "Read-only file system"));
}

TEST_F(OddMachine, ReadonlyWritesNothingAtAll) {
  fetch("stored");
  const auto before = snapshot(dir);
  faults.advance_clocks(1h);
  {
    Cache cache = open({.readonly = true});
    EXPECT_EQ(read_file(cache.get_or_compile(key, compiler()).path("out")), "stored");
    cache.get_or_compile(Key("new", {{"source", File(write_file(temp / "a.c", "a"))}}), compiler());
    cache.reject(key, "no");
    EXPECT_EQ(cache.stats().entries, 1U);
  }
  EXPECT_EQ(snapshot(dir), before);
}

TEST_F(OddMachine, AReadOnlyCacheBelowAWritableOneIsOnlyRead) {
  const fs::path below = temp / "image";
  open({.dir = below}).put(key, {{"out", "baked"}});
  const auto before = snapshot(below);
  faults.advance_clocks(1h);
  {
    Cache cache = open({.remote = "file://" + below.native() + "?readonly"});
    EXPECT_EQ(read_file(cache.get_or_compile(key, compiler()).path("out")), "baked");
    EXPECT_TRUE(fs::exists(path_of(key)));
    cache.reject(key, "no");
    EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
  }
  EXPECT_EQ(snapshot(below), before);
}

TEST_F(OddMachine, ACacheThatWasMovedOrCopiedWithItsTimesResetGivesAllHits) {
  for (int number = 0; number < 10; ++number) open().put(numbered(number), {{"out", "code"}});
  fs::copy(dir, temp / "copy", fs::copy_options::recursive);
  for (const fs::path& file : files_below(temp / "copy")) {
    fs::last_write_time(file, std::chrono::file_clock::from_sys(std::chrono::sys_seconds()));
  }
  fs::rename(dir, temp / "moved");
  for (const fs::path& place : {temp / "copy", temp / "moved"}) {
    Cache cache = open({.dir = place});
    for (int number = 0; number < 10; ++number) cache.get_or_compile(numbered(number), compiler());
  }
  EXPECT_EQ(compiles.value(), 0);
}

/// Real users with no entry in the password database.
class Users : public OddMachine {
 protected:
  static constexpr uid_t kFirstUser = 61'001;
  static constexpr uid_t kSecondUser = 61'002;
  static constexpr gid_t kTeam = 61'000;

  void SetUp() override {
    if (geteuid() != 0) {
      ASSERT_FALSE(os::environment("CI")) << "only root can act as other users";
      GTEST_SKIP() << "only root can act as other users";
    }
    fs::permissions(temp.path().parent_path(), fs::perms::others_exec, fs::perm_options::add);
    fs::permissions(temp.path(), fs::perms(01777));
  }

  static void become(uid_t user) {
    umask(077);
    ASSERT_EQ(setgroups(1, &kTeam), 0);
    ASSERT_EQ(setgid(user), 0);
    ASSERT_EQ(setuid(user), 0);
  }

  static bool as(uid_t user, const std::function<void()>& body) {
    return Child([&] {
             become(user);
             body();
           })
        .join();
  }
};

TEST_F(Users, WithNoHomeAndNothingWritableItWorksFromMemoryWithOneWarning) {
  const Variable no_home("HOME", std::nullopt);
  EXPECT_TRUE(as(kFirstUser, [&] {
    refuse_writes_below("/");
    Cache cache;
    cache.get_or_compile(key, compiler());
    EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
    EXPECT_EQ(cache.stats().entries, 1U);
    ASSERT_EQ(log.warnings().size(), 1U);
    EXPECT_TRUE(has(log.warnings()[0], "no home directory, so entries are kept in memory only"));
  }));
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(Users, WithDefaultSettingsNeitherBlocksNorFeedsTheOther) {
  const Variable one_home("HOME", temp.path());
  SharedCounter stage;
  Child first([&] {
    become(kFirstUser);
    Cache().put(numbered(1), {{"out", "first"}});
    fs::permissions(temp / ".cache", fs::perms::all);
    fs::permissions(temp / ".cache/hotstart", fs::perms(0755));
    fs::create_directory(temp / ("hotstart-" + std::to_string(kSecondUser + 1)));
    const Claim held = Cache().claim(key);
    stage.arrive_and_await(2);
  });
  stage.await();
  // The second of them finds even its temporary directory taken.
  for (const uid_t user : {kSecondUser, kSecondUser + 1, uid_t{0}}) {
    EXPECT_TRUE(as(user, [&] {
      Cache cache;
      const Options options{.on_wait = [] { throw std::logic_error("blocked"); }};
      EXPECT_FALSE(cache.get(numbered(1)));
      EXPECT_EQ(read_file(cache.get_or_compile(key, compiler(), options).path("out")), "code");
      EXPECT_EQ(log.warnings().size(), 1U);
    }));
  }
}

TEST_F(Users, ADefaultDirectoryThatAnotherUserMadeAgainFeedsNothing) {
  Cache cache({.memory_size = 0});
  dir = home / ".cache/hotstart";
  open().put(key, {{"out", "planted"}});
  ASSERT_EQ(chown(path_of(key).c_str(), kFirstUser, kTeam), 0);
  EXPECT_FALSE(cache.get(key));
}

TEST_F(Users, ANamedDirectoryThatAnotherUserMadeFirstRunsNoneOfTheirCode) {
  const auto open_to_all = [&] { EXPECT_EQ(os::run({{"chmod", "-R", "a+rwX", dir}}).status, 0); };
  EXPECT_TRUE(as(kFirstUser, [&] {
    (void)open().put(key, {{"out", "planted"}}).path("out");
    open_to_all();
  }));
  EXPECT_TRUE(as(kSecondUser, [&] {
    EXPECT_EQ(open({.readonly = true, .shared = true}).get(key).value().text("out"), "planted");
    EXPECT_FALSE(open({.readonly = true}).get(key));
    EXPECT_TRUE(log.mentions("belongs to another user, and shared is not set"));
  }));
  for (const uid_t user : {kSecondUser, uid_t{0}}) {
    EXPECT_TRUE(as(user, [&] {
      EXPECT_EQ(fetch(std::to_string(user)), std::to_string(user));
      // The directory's owner could swap a file in it between its check and its use.
      EXPECT_FALSE(open().get(key).value().path("out").native().starts_with(dir.native()));
    }));
  }
}

TEST_F(Users, ALinkOfAnotherUsersOnTheWayToTheDirectoryLeadsToNoPath) {
  fs::create_directory(temp / "own");
  EXPECT_TRUE(as(kFirstUser, [&] { fs::create_symlink(temp / "own", temp / "theirs"); }));
  fs::create_symlink(temp / "theirs", dir);
  fs::create_symlink("own", temp / "safe");
  const auto is_shared_path = [&](const fs::path& place) {
    return open({.dir = place})
        .put(key, {{"out", "code"}})
        .path("out")
        .native()
        .starts_with(place.native());
  };
  EXPECT_FALSE(is_shared_path(dir));
  EXPECT_TRUE(is_shared_path(temp / "safe"));
}

TEST_F(Users, ALayerOfRootsAndAnEmptyVolumeThatAllCanWriteBothServe) {
  open().put(key, {{"out", "baked"}});
  ASSERT_EQ(os::run({{"chmod", "-R", "a+rX", dir}}).status, 0);
  EXPECT_TRUE(as(kFirstUser, [&] {
    EXPECT_EQ(read_file(open({.readonly = true}).get(key).value().path("out")), "baked");
    EXPECT_EQ(fetch(), "baked");
  }));
  for (const uid_t owner : {uid_t{0}, kSecondUser}) {
    dir = temp / std::to_string(owner);
    fs::create_directory(dir);
    fs::permissions(dir, fs::perms::all);
    ASSERT_EQ(chown(dir.c_str(), owner, kTeam), 0);
    EXPECT_TRUE(as(kFirstUser, [&] {
      fetch("first");
      EXPECT_EQ(read_file(open().get(key).value().path("out")), "first");
      EXPECT_TRUE(log.warnings().empty());
    }));
  }
}

TEST_F(Users, InASharedCacheAGroupMemberCanReadAndEvictEverything) {
  fs::create_directory(dir);
  ASSERT_EQ(chown(dir.c_str(), 0, kTeam), 0);
  fs::permissions(dir, fs::perms(02770));
  const fs::path source = write_file(temp / "source.c", "int x;");
  faults.advance_clocks(1h);
  Settings settings{.max_entries = 5, .shared = true};

  Child killed([&] {
    become(kFirstUser);
    open({.dir = temp / "image"}).put(numbered(1), {{"out", "promoted"}});
    settings.remote = "file://" + (temp / "image").native() + "?readonly";
    Cache cache = open(settings);
    for (int number = 10; number < 20; ++number) cache.put(numbered(number), {});
    (void)cache.put(Key("file", {{"source", File(source)}}), {{"out", "put"}}).path("out");
    (void)cache.get(numbered(1)).value();
    const Claim abandoned = cache.claim(key);
    compiles.arrive_and_await(2);
  });
  compiles.await();
  killed.kill();

  EXPECT_TRUE(as(kSecondUser, [&] {
    for (const fs::path& file : files_below(dir)) EXPECT_NO_THROW(read_file(file)) << file;
    Cache cache = open(settings);
    EXPECT_EQ(cache.get(numbered(1)).value().text("out"), "promoted");
    EXPECT_EQ(cache.get_or_compile(key, compiler()).text("out"), "code");
    for (int number = 20; number < 30; ++number) cache.put(numbered(number), {});
    EXPECT_EQ(cache.stats().errors, 0U);
    EXPECT_EQ(sinks::Counters::read({dir, 0}).total().stats().hits, 2U);
    EXPECT_EQ(disk::clear({dir, 0660}).remaining, disk::Usage{});
    EXPECT_TRUE(leftovers().empty());
  }));
  EXPECT_EQ(open().stats().bytes, 0U);
}

TEST_F(OddMachine, AResultThatFitsNeitherTheDiskTierNorMemoryStillReachesItsCaller) {
  constexpr std::uint64_t kRoom = 32 << 20;
  const fs::path output = write_file(temp / "output", "code");
  fs::resize_file(output, 2 * kRoom);
  Child child([&] {
    Cache cache = open({.max_size = 1 << 20});
    const std::string status = os::read_file("/proc/self/status").value();
    const rlim_t bytes = (std::stoull(status.substr(status.find("VmData:") + 7)) << 10) + kRoom;
    const rlimit limit{bytes, bytes};
    ASSERT_EQ(setrlimit(RLIMIT_DATA, &limit), 0);
    const Entry entry = cache.get_or_compile(key, [&] { return Files{{"out", File(output)}}; });
    EXPECT_EQ(entry.text("out").size(), 2 * kRoom);
    EXPECT_TRUE(entry.text("out").starts_with("code"));
  });
  EXPECT_TRUE(child.join());
}

}  // namespace
}  // namespace hotstart::test
