#include <sys/stat.h>

#include <atomic>
#include <csignal>

#include "base/encoding/checksum.hpp"
#include "base/encoding/wire.hpp"
#include "core/cache/fixture.hpp"
#include "core/disk/maintenance.hpp"
#include "core/entry/spool.hpp"

namespace hotstart::test {
namespace {

class Damage : public AnyFileSystem {};
INSTANTIATE_TEST_SUITE_P(On, Damage, ::testing::Bool(), AnyFileSystem::name);

std::size_t open_descriptors() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

TEST_P(Damage, ToAnyFileCostsAtMostOneRecompile) {
  const std::vector<void (*)(std::string&)> harms{
      [](std::string& bytes) { bytes.resize(bytes.size() / 2); },
      [](std::string& bytes) { bytes.clear(); },
      [](std::string& bytes) { bytes.assign(bytes.size(), '\0'); },
      [](std::string& bytes) { bytes.empty() ? void() : void(bytes[bytes.size() / 2] ^= 4); },
  };
  const auto use = [&] {
    Cache cache = open();
    const Entry entry = cache.get_or_compile(key, compiler());
    EXPECT_EQ(entry.text("out"), "code");
    EXPECT_EQ(read_file(entry.path("out")), "code");
    EXPECT_EQ(cache.stats().entries, 1U);
  };
  use();
  for (const auto harm : harms) {
    for (const fs::path& file : files_below(dir)) {
      if (!fs::exists(file)) continue;  // It went with the entry that was replaced.
      SCOPED_TRACE(file);
      std::string bytes = read_file(file);
      harm(bytes);
      fs::permissions(file, fs::perms::owner_write, fs::perm_options::add);
      write_file(file, bytes);
      const int before = compiles.value();
      use();
      use();
      EXPECT_EQ(compiles.value() - before, file == path_of(key) ? 1 : 0);
    }
  }
}

TEST_P(Damage, IsAMissWithAReasonAndOneWarning) {
  for (int number = 0; number < 3; ++number) {
    open().put(numbered(number), {{"out", "code"}});
    fs::resize_file(path_of(numbered(number)), 150);
  }
  Cache cache = open();
  for (int number = 0; number < 3; ++number) {
    EXPECT_TRUE(
        has(cache.claim(numbered(number)).miss_reason(), "damaged: it has 150 bytes instead of"));
  }
  EXPECT_EQ(cache.stats().damaged, 3U);
  EXPECT_EQ(log.warnings().size(), 1U);
}

TEST_P(Damage, SomethingElseUnderAnEntrysNameIsReplaced) {
  open().put(numbered(1), {{"out", "another key's"}});
  const fs::path path = path_of(key);
  fs::create_directories(path.parent_path());
  const std::vector<std::function<void()>> impostors{
      [&] { fs::copy_file(path_of(numbered(1)), path); },
      [&] { fs::create_directory(path); },
      [&] { mkfifo(path.c_str(), 0600); },
      [&] { fs::create_symlink(path, path); },
  };
  for (const auto& plant : impostors) {
    plant();
    const int before = compiles.value();
    EXPECT_EQ(fetch() + fetch(), "codecode");
    EXPECT_EQ(compiles.value(), before + 1);
    fs::remove(path);
  }
}

TEST_P(Damage, AFullDiskHalfwayThroughAWriteLeavesNothingAndTheCallerGetsItsResult) {
  for (const int error : {ENOSPC, EDQUOT}) {
    for (const std::size_t size : {1000, 3 << 20}) {
      const std::string code(size, 'c');
      Cache cache = open();
      Claim turn = cache.claim(key);
      // Of a streamed entry some writes succeed; for the rest, NFS reports the error at the close.
      const int writes_allowed = size > 1000 && !GetParam() ? 3 : 1000;
      faults.set_rule([=, writes = std::make_shared<std::atomic<int>>()](os::Call call,
                                                                         std::string_view) {
        return call == os::Call::close || (call == os::Call::write && ++*writes > writes_allowed)
                   ? error
                   : 0;
      });
      EXPECT_TRUE(turn.publish({{"out", code}}).text("out") == code);
      faults.heal();
      EXPECT_FALSE(fs::exists(path_of(key)));
      EXPECT_TRUE(leftovers().empty());
      EXPECT_EQ(cache.stats().errors, 1U);
    }
  }
  EXPECT_EQ(log.warnings().size(), 4U) << "one for each cache";
}

TEST_P(Damage, TheCallerGetsItsBytesThoughCleanUpFailsAndTheNewEntryIsDenied) {
  for (const int denial : {ENOENT, ESTALE}) {
    faults.set_rule([&](os::Call call, std::string_view path) {
      if (call == os::Call::unlink) return EBUSY;
      return call == os::Call::open && path == path_of(key).native() ? denial : 0;
    });
    const Entry entry = open().get_or_compile(key, compiler(), {.max_wait = 0s});
    EXPECT_EQ(read_file(entry.path("out")), "code");
  }
  faults.heal();
  EXPECT_EQ(fetch(), "code");
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_TRUE(log.warnings().empty());
}

TEST_P(Damage, TheLoserOfAPublishUsesItsOwnResultWhileLookupsSayAbsent) {
  fetch("winner");
  faults.set_rule([&](os::Call call, std::string_view path) {
    if (path != path_of(key).native()) return 0;
    return call == os::Call::rename ? EEXIST : ENOENT;
  });
  EXPECT_EQ(fetch("loser"), "loser");
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Damage, TheDirectoryCanBeRemovedUnderARunningProcess) {
  Cache cache = open({.memory_size = 0});
  const Entry held = cache.get_or_compile(key, compiler());
  (void)held.path("out");
  fs::remove_all(dir);
  EXPECT_EQ(read_file(held.path("out")), "code");
  EXPECT_FALSE(cache.get(key));
  cache.get_or_compile(key, [&] {
    fs::remove_all(dir);
    return compiler()();
  });
  EXPECT_TRUE(cache.get(key));
  EXPECT_TRUE(fs::exists(dir / "CACHEDIR.TAG"));
  EXPECT_EQ(cache.stats().entries, 1U);
  EXPECT_TRUE(log.warnings().empty());
}

TEST_P(Damage, AfterCtrlCTheNextRunCompilesAgain) {
  Child interrupted([&] {
    (void)std::signal(SIGINT, SIG_DFL);
    open().get_or_compile(key, [] {
      (void)std::raise(SIGINT);
      return Files{{"out", "half"}};
    });
  });
  EXPECT_FALSE(interrupted.join());
  EXPECT_EQ(fetch(), "code");
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Damage, AKilledWritersFilesAreSweptButNotALiveOnes) {
  SharedCounter stage;
  Child writer([&] {
    faults.set_rule([&](os::Call call, std::string_view) {
      if (call == os::Call::close && !files_below(dir / "v1/tmp").empty())
        stage.arrive_and_await(99);
      return 0;
    });
    fetch();
  });
  stage.await();
  faults.advance_clocks(3h);  // As if the server's clock were behind.
  open().put(numbered(1), {});
  EXPECT_EQ(leftovers().size(), 2U);
  writer.kill();
  for (const fs::path& file : GetParam() ? leftovers() : std::vector<fs::path>()) {
    fs::last_write_time(file, fs::last_write_time(file) - 2h);
  }
  open().put(numbered(1), {});
  EXPECT_TRUE(leftovers().empty());
}

// Each system call of a cold compile, a hit, a file's lay-out and an eviction fails in turn.
TEST_P(Damage, NoFailedSystemCallReachesTheCallerOrLeaksADescriptor) {
  const std::size_t descriptors = open_descriptors();
  open().put(numbered(1), {{"out", "to be evicted"}});
  fs::rename(dir, temp / "template");
  const std::string code(100, 'c');
  for (int doomed = 0, made = 1; doomed < made; ++doomed) {
    SCOPED_TRACE(doomed);
    fs::remove_all(dir);
    fs::copy(temp / "template", dir, fs::copy_options::recursive);
    const auto calls = std::make_shared<std::atomic<int>>();
    const Settings settings{.max_entries = 1, .memory_size = 0};
    {
      Cache cache = open(settings);
      faults.set_rule([=](os::Call, std::string_view) { return (*calls)++ == doomed ? EIO : 0; });
      for (int round = 0; round < 2; ++round) {
        const Entry entry = cache.get_or_compile(key, compiler(code), {.max_wait = 0s});
        ASSERT_EQ(read_file(entry.path("out")), code);
      }
    }
    faults.heal();
    made = *calls;
    ASSERT_EQ(open(settings).get_or_compile(key, compiler(code), {.max_wait = 0s}).text("out"),
              code);
    ASSERT_TRUE(open(settings).get(key));
    ASSERT_EQ(open_descriptors(), descriptors);
    ASSERT_GT(made, 40);
  }
}

TEST_F(CacheTest, ALedgerOfImpossibleNumbersIsCountedAfresh) {
  open().put(key, {});
  for (const char filler : {'\x7f', '\xff'}) {
    const std::string rows(read_file(dir / "v1/usage").size() - sizeof(Checksum), filler);
    write_file(dir / "v1/usage", rows + std::string(wire::bytes_of(checksum(rows))));
    EXPECT_EQ(open().stats().entries, 1U);
    EXPECT_EQ(open().stats().bytes, fs::file_size(path_of(key)));
  }
}

TEST_F(CacheTest, SyncsOnlyAfterACostlyCompile) {
  int syncs = 0;
  faults.set_rule([&](os::Call call, std::string_view) {
    syncs += call == os::Call::sync ? 1 : 0;
    return 0;
  });
  open().put(key, Files().compile_time(1s));
  EXPECT_EQ(syncs, 0);
  open().put(key, Files().compile_time(1min));
  EXPECT_EQ(syncs, 1);
}

TEST_F(CacheTest, ABadSectorInALargeEntryIsAMissAndNotASignal) {
  open().put(key, {{"out", std::string(3 << 20, 'c')}});
  faults.set_rule([reads = 0](os::Call call, std::string_view path) mutable {
    if (call == os::Call::open) reads = path.find("/v1/") != std::string_view::npos ? 0 : 2;
    return call == os::Call::read && ++reads == 2 ? EIO : 0;  // The first is of its header.
  });
  EXPECT_FALSE(open().get(key));
  EXPECT_TRUE(log.mentions("Input/output error"));
}

TEST_F(CacheTest, HeldBytesStayAsTheyWereVerifiedWhateverBecomesOfTheirFile) {
  fs::create_directory(temp / "remote");
  const std::string remote = "file://" + (temp / "remote").native();
  for (const std::size_t size : {std::size_t{3} << 20, entry::Spool::kTooLargeForMemory}) {
    const std::string code(size, 'c');
    const auto expect_to_outlast_its_file = [&](const Entry& held) {
      os::open_existing(path_of(key)).write_at(size / 2, "evil");
      EXPECT_TRUE(held.text("out") == code);
      EXPECT_FALSE(open().get(key));
      fs::resize_file(path_of(key), 0);
      EXPECT_TRUE(held.text("out") == code);
      EXPECT_FALSE(open().get(key));
    };
    const Entry stored = open({.remote = remote, .timeout = 1min}).put(key, {{"out", code}});
    expect_to_outlast_its_file(stored);
    expect_to_outlast_its_file(open({.remote = remote}).get(key).value());
    open().put(key, {{"out", code}});
    expect_to_outlast_its_file(open().get(key).value());
    EXPECT_TRUE(leftovers().empty());
  }
}

TEST_F(CacheTest, NoMessageHasWhatATerminalWouldActOn) {
  const Key odd("a\x1b[2Jb\nc");
  Cache cache = open({.dir = temp / "x\x1b\ny", .require_hit = true});
  cache.reject(odd, "why\r\x1b\nnot");
  EXPECT_TRUE(has(log.warnings().at(0), R"(a\x1b[2Jb\x0ac)"));
  EXPECT_TRUE(has(log.warnings().at(0), R"(why\x0d\x1b\x0anot)"));
  const std::string miss = message_of<MissError>([&] { (void)cache.claim(odd); });
  EXPECT_TRUE(has(miss, R"(a\x1b[2Jb\x0ac)"));
  EXPECT_TRUE(has(miss, "\nThat is an error"));
  EXPECT_TRUE(has(miss, R"(x\x1b\x0ay)"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { (void)cache.put(key, {}).text("\x1b\n"); }),
                  R"('\x1b\x0a')"));
}

}  // namespace
}  // namespace hotstart::test
