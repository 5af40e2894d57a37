#include <gtest/gtest.h>
#include <sys/stat.h>

#include "base/os/file.hpp"
#include "hotstart/cache.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/faults.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class FileInKey : public ::testing::Test {
 protected:
  FileInKey() {
    faults.set_rule([this](os::Call call, std::string_view path) {
      if (call == os::Call::open && path == library.native()) opens.add();
      return 0;
    });
  }

  TempDir dir;
  fs::path library = write_file(dir / "library.so", "version one");
  SharedCounter opens;
  Faults faults;
};

TEST_F(FileInKey, StandsForItsContentAndNotItsPath) {
  EXPECT_EQ(Value(File(library)), Value(File(write_file(dir / "elsewhere/copy", "version one"))));
  EXPECT_NE(Value(File(library)), Value(File(write_file(dir / "other", "version two"))));
  EXPECT_NE(Value(File(library)), Value("version one"));
}

TEST_F(FileInKey, IsReadOncePerMachine) {
  faults.advance_clocks(1min);
  SharedCounter same;
  const Value expected = File(write_file(dir / "copy", "version one"));
  for (int process = 0; process < 3; ++process) {
    Child child([&] {
      const Cache cache({.dir = dir / "cache"});
      if (Value(File(library)) == expected && Value(File(library)) == expected) same.add();
    });
    ASSERT_TRUE(child.join());
  }
  EXPECT_EQ(same.value(), 3);
  EXPECT_EQ(opens.value(), 1);
}

TEST_F(FileInKey, IsReadAgainIfItChangedAMomentAgo) {
  // Whatever this machine's speed, the file is now from the future.
  faults.advance_clocks(-1h);
  EXPECT_EQ(Value(File(library)), Value(File(library)));
  EXPECT_EQ(opens.value(), 2);
}

TEST_F(FileInKey, OnAFileServerIsReadAgainUntilThisMachineHasKnownItForAWhile) {
  faults.pretend_network();
  faults.advance_clocks(1h);  // So it looks old, though a write just now might keep its times.
  const auto use_twice_in_new_process = [&] {
    EXPECT_TRUE(Child([&] {
                  const Cache cache({.dir = dir / "cache"});
                  EXPECT_EQ(Value(File(library)), Value(File(library)));
                }).join());
    return opens.value();
  };
  EXPECT_EQ(use_twice_in_new_process(), 2);
  faults.advance_clocks(1min);
  EXPECT_EQ(use_twice_in_new_process(), 3);
  EXPECT_EQ(use_twice_in_new_process(), 3);
}

TEST_F(FileInKey, NoticesAnEditThatKeepsSizeAndMtime) {
  const Cache cache({.dir = dir / "cache"});
  const os::Duration changed = os::status(library)->changed;
  faults.advance_clocks(1min);
  const Value before = File(library);
  const auto mtime = fs::last_write_time(library);
  // The clock was moved, so the file system's own tick may not have passed.
  await([&] {
    fs::last_write_time(write_file(library, "version two"), mtime);
    return os::status(library)->changed != changed;
  });
  EXPECT_NE(Value(File(library)), before);
}

TEST_F(FileInKey, SurvivesADamagedTable) {
  faults.advance_clocks(1min);
  const Value expected = File(write_file(dir / "copy", "version one"));
  const auto digest_in_new_process = [&] {
    Child child([&] {
      const Cache cache({.dir = dir / "cache"});
      EXPECT_EQ(Value(File(library)), expected);
    });
    return child.join();
  };
  ASSERT_TRUE(digest_in_new_process());
  std::string table = read_file(dir / "cache/v1/digests");
  table[table.size() - 24] ^= 1;  // Within the digest of the one slot.
  write_file(dir / "cache/v1/digests", table);
  EXPECT_TRUE(digest_in_new_process());
  EXPECT_EQ(opens.value(), 2);
}

TEST_F(FileInKey, MustBeARegularFile) {
  const auto refusal = [](const fs::path& path) {
    return message_of<UsageError>([&] { Value{File(path)}; });
  };
  EXPECT_TRUE(has(refusal(dir / "absent"), "absent of a key does not exist"));
  EXPECT_TRUE(has(refusal(dir.path()), "not a regular file"));
  ASSERT_EQ(mkfifo((dir / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(has(refusal(dir / "pipe"), "not a regular file"));
  faults.fail(os::Call::open, EACCES, "library.so");
  EXPECT_TRUE(has(refusal(library), "Permission denied"));
}

}  // namespace
}  // namespace hotstart::test
