#include <set>

#include "core/cache/fixture.hpp"
#include "core/disk/maintenance.hpp"

namespace hotstart::test {
namespace {

class MemberFiles : public CacheTest {
 protected:
  [[nodiscard]] bool in_cache(const fs::path& file) const {
    return file.native().starts_with(dir.native());
  }
  void clear_from_another_process() const {
    EXPECT_TRUE(Child([&] { disk::clear({dir, 0600}); }).join());
  }
};

TEST_F(MemberFiles, AnyNameIsStoredAndNothingIsWrittenOutsideTheCache) {
  const std::vector<std::string> names{std::string(300, 'n') + ".so",
                                       "../../../../escape",
                                       "..",
                                       ".",
                                       "/etc/passwd",
                                       "two words",
                                       "two_words",
                                       "größe.cubin",
                                       std::string("a\0b", 3),
                                       "dir/file"};
  Files files;
  for (const std::string& name : names) files.add(name, "content of " + name);
  open().put(key, files);

  const Entry entry = open().get(key).value();
  std::set<fs::path> parents;
  for (const std::string& name : names) {
    EXPECT_EQ(entry.text(name), "content of " + name);
    EXPECT_EQ(read_file(entry.path(name)), "content of " + name);
    parents.insert(fs::canonical(entry.path(name)).parent_path());
  }
  ASSERT_EQ(parents.size(), 1U);
  EXPECT_EQ(parents.begin()->parent_path(), fs::canonical(path_of(key)).parent_path());
  EXPECT_EQ(entry.path(names[0]).extension(), ".so");
}

TEST_F(MemberFiles, AreSharedReadOnlyAndRunnableIfTheirSourceWas) {
  fs::permissions(write_file(temp / "tool", "#!/bin/sh\n"), fs::perms(0755));
  const Entry entry = open().put(key, {{"tool", File(temp / "tool")}, {"data.bin", "1"}});
  EXPECT_EQ(fs::status(entry.path("tool")).permissions(), fs::perms(0500));
  EXPECT_EQ(fs::status(entry.path("data.bin")).permissions(), fs::perms(0400));
  EXPECT_EQ(entry.path("data.bin").filename(), "data.bin");
  EXPECT_EQ(open().get(key)->path("tool"), entry.path("tool"));
}

TEST_F(MemberFiles, OtherContentOfOneKeyHasAnotherPath) {
  const Entry old = open().put(key, {{"out", "old"}});
  const fs::path old_file = old.path("out");
  EXPECT_NE(open().put(key, {{"out", "new"}}).path("out"), old_file);
  EXPECT_EQ(read_file(old_file), "old");
}

TEST_F(MemberFiles, ADamagedOneIsMadeAgainEvenForItsHolder) {
  const Entry entry = open().put(key, {{"out", "code"}});
  fs::permissions(entry.path("out"), fs::perms(0600));
  write_file(entry.path("out"), "cod");
  EXPECT_EQ(read_file(entry.path("out")), "code");
}

TEST_F(MemberFiles, StayWhileAnyCopyOfTheEntryIsHeld) {
  Cache cache = open();
  std::optional<Entry> first = cache.put(key, {{"out", "code"}});
  std::optional<Entry> second = cache.get(key);
  const fs::path file = first->path("out");
  EXPECT_EQ(second->path("out"), file);
  first.reset();
  clear_from_another_process();
  EXPECT_EQ(read_file(file), "code");
  second.reset();
  clear_from_another_process();
  EXPECT_FALSE(fs::exists(file.parent_path()));
}

TEST_F(MemberFiles, TheChildOfAForkTakesPinsOfItsOwn) {
  std::optional<Entry> entry = open().put(key, {{"out", "code"}});
  const fs::path file = entry->path("out");
  EXPECT_TRUE(Child([&] { entry.reset(); }).join());
  clear_from_another_process();
  EXPECT_TRUE(fs::exists(file));

  SharedCounter stage;
  Child child([&] {
    EXPECT_EQ(entry->path("out"), file);
    stage.arrive_and_await(2);
  });
  stage.await();
  entry.reset();
  clear_from_another_process();
  EXPECT_TRUE(fs::exists(file));
  child.kill();
  clear_from_another_process();
  EXPECT_FALSE(fs::exists(file));
}

TEST_F(MemberFiles, AvoidANoexecMountAndGoWithTheirEntry) {
  faults.pretend_noexec(dir);
  fs::path file;
  {
    const Entry entry = open().put(key, {{"kernel.so", "code"}});
    file = entry.path("kernel.so");
    EXPECT_FALSE(in_cache(file));
    EXPECT_EQ(file.filename(), "kernel.so");
    EXPECT_EQ(read_file(file), "code");
  }
  EXPECT_FALSE(fs::exists(file.parent_path()));
}

TEST_F(MemberFiles, AreInMemoryWhenNoMountWillDoAndNeverRepeatAPath) {
  faults.pretend_noexec("/");
  std::set<std::string> paths;
  for (int number = 0; number < 5; ++number) {
    const Entry entry = open().put(numbered(number), {{"out", std::to_string(number)}});
    EXPECT_EQ(read_file(entry.path("out")), std::to_string(number));
    EXPECT_TRUE(entry.path("out").native().starts_with("/proc/"));
    paths.insert(entry.path("out").native());
  }
  EXPECT_EQ(paths.size(), 5U);
}

}  // namespace
}  // namespace hotstart::test
