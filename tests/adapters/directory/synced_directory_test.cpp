// One job at a time.

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "fixture.hpp"
#include "support/child.hpp"

namespace hotstart::directory {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(MirrorTest, FilesComeBackWithTheirModesAndInTheirOrderButOlderThanAnySource) {
  const Contents files{{"a/b/kernel.so", "code"},
                       {"done", ""},
                       {"sp ace\n\xff", "odd"},
                       {"large", std::string(17 << 20, 'x')}};
  const auto time = fs::file_time_type::clock::now() - 1000h - 123ns;
  {
    Job job(here());
    job.write(files);
    fs::permissions(job.path("a/b/kernel.so"), fs::perms(0555));
    fs::last_write_time(job.path("a/b/kernel.so"), time);
    EXPECT_EQ(job.finish(), 4U);
    fs::remove_all(job.site.path());
  }
  const Job job(here());
  EXPECT_TRUE(job.contents() == files);
  EXPECT_EQ(fs::status(job.path("a/b/kernel.so")).permissions(), fs::perms(0555));
  const auto modified = [&](const char* name) { return os::status(job.path(name))->modified; };
  EXPECT_LT(modified("a/b/kernel.so"), modified("done"));
  EXPECT_LT(modified("done"), 1s);
  EXPECT_THAT(log.warnings(), IsEmpty());
}

TEST_F(MirrorTest, EqualContentsAreStoredOnce) {
  publish(here(), {{"a", "the same"}, {"b/c", "the same"}});
  publish(here(), {{"d", "the same"}});
  EXPECT_EQ(entries_with("the same").size(), 1U);
  EXPECT_EQ(restored(here()).size(), 3U);
}

TEST_F(MirrorTest, OnlyWhatChangedIsWritten) {
  publish(here(), {{"kept", "1"}, {"edited", "2"}});
  test::Faults faults;
  std::set<std::string> entries_written;
  faults.set_rule([&](os::Call call, std::string_view path) {
    if (call == os::Call::rename && disk::ItemName::parse(fs::path(path).filename().native())) {
      entries_written.emplace(path);
    }
    return 0;
  });
  EXPECT_EQ(publish(here(), {}), 0U);
  EXPECT_THAT(entries_written, IsEmpty());
  EXPECT_EQ(publish(here(), {{"edited", "3"}}), 1U);
  EXPECT_EQ(entries_written.size(), 2U);  // Its content, and the listing.
  EXPECT_EQ(restored(here()), (Contents{{"kept", "1"}, {"edited", "3"}}));
}

TEST_F(MirrorTest, AnEditThatKeepsSizeAndTimeIsPublished) {
  publish(here(), {{"kernel", "old"}});
  Job job(here());
  const auto time = fs::last_write_time(job.path("kernel"));
  const os::Duration before = os::link_status(job.path("kernel"))->changed;
  test::await([&] {
    job.write({{"kernel", "new"}});
    fs::last_write_time(job.path("kernel"), time);
    return os::link_status(job.path("kernel"))->changed != before;
  });
  job.finish();
  EXPECT_EQ(restored(here()), (Contents{{"kernel", "new"}}));
}

TEST_F(MirrorTest, WhatTheToolRemovesStaysRemovedUntilItIsMadeAgain) {
  publish(here(), {{"bad", "1"}, {"good", "2"}});
  {
    Job job(here());
    fs::remove(job.path("bad"));
    job.finish();
  }
  EXPECT_EQ(restored(here()), (Contents{{"good", "2"}}));
  publish(here(), {{"bad", "1"}});
  EXPECT_EQ(restored(here()).size(), 2U);
}

TEST_F(MirrorTest, RemovingTheDirectoryItselfLosesNothing) {
  publish(here(), {{"old", "1"}});
  Job job(here());
  fs::remove_all(job.site.path());
  job.write({{"new", "2"}});
  job.finish();
  EXPECT_EQ(restored(here()), (Contents{{"old", "1"}, {"new", "2"}}));
}

TEST_F(MirrorTest, ALinkInPlaceOfTheDirectoryIsNotFollowed) {
  publish(here(), {{"kernel", "1"}});
  test::write_file(top / "outside/own", "private");
  {
    Job job(here());
    fs::remove_all(job.site.path());
    fs::create_symlink(top / "outside", job.site.path());
    EXPECT_EQ(job.finish(), 0U);
  }
  EXPECT_EQ(Job(here()).contents(), (Contents{{"kernel", "1"}}));
  EXPECT_EQ(contents_of(top / "outside"), (Contents{{"own", "private"}}));
}

TEST_F(MirrorTest, MovingTheDirectoryAsideLosesNothing) {
  publish(here(), {{"old", "1"}});
  Job job(here());
  fs::rename(job.site.path(), top / "aside");
  job.write({{"new", "2"}});
  job.finish();
  EXPECT_EQ(restored(here()), (Contents{{"old", "1"}, {"new", "2"}}));
}

TEST_F(MirrorTest, LocksPipesAndFilesThatAreOpenOrMappedForWritingAreLeftOut) {
  Job job(here());
  job.write({{"build.lock", ""}, {"tmp/a", "1"}, {"open", "ha"}, {"mapped", "ha"}, {"read", "ok"}});
  ASSERT_EQ(mkfifo(job.path("pipe").c_str(), 0600), 0);
  const os::Fd writer = os::open_existing(job.path("open"));
  const os::Fd reader = os::open_for_reading(job.path("read"));
  void* const mapping =
      mmap(nullptr, 2, PROT_WRITE, MAP_SHARED, os::open_existing(job.path("mapped")).get(), 0);
  job.finish();
  munmap(mapping, 2);
  EXPECT_EQ(restored(here()), (Contents{{"read", "ok"}}));
}

TEST_F(MirrorTest, OnlyLinksThatStayInsideArePublished) {
  test::write_file(top / "outside/secret", "private");
  Job job(here());
  job.write({{"a/kernel", "code"}});
  fs::create_symlink("a/kernel", job.path("relative"));
  fs::create_symlink(job.path("a/kernel"), job.path("a/absolute"));
  fs::create_symlink("a", job.path("folder"));
  fs::create_symlink(top / "outside", job.path("out"));
  fs::create_symlink("out/secret", job.path("by_way_of_another"));
  fs::create_symlink("../..", job.path("a/up"));
  job.finish();
  EXPECT_EQ(restored(here()), (Contents{{"a/kernel", "code"},
                                        {"relative", "-> a/kernel"},
                                        {"a/absolute", "-> kernel"},
                                        {"folder", "-> a"}}));
  EXPECT_THAT(entries_with("private"), IsEmpty());
}

TEST_F(MirrorTest, OnNfsWhatIsClosedAndHasBeenSeenToSettleIsPublished) {
  test::Faults faults;
  faults.pretend_network();
  faults.advance_clocks(1h);  // The server's clock lags.
  const fs::path directory = top / "private";
  faults.fail(os::Call::lock, EAGAIN, directory);  // NFSv4's answer without a delegation.
  test::write_file(directory / "closed", "1");
  const os::Fd open = os::create_exclusive(directory / "open", 0600);
  Repository store(here());
  Publisher publisher(store, Key("tool"), directory, {}, nullptr);
  EXPECT_EQ(publisher.publish(Writer::running), 0U);
  faults.advance_clocks(1min);
  EXPECT_EQ(publisher.publish(Writer::running), 1U);
  EXPECT_EQ(publisher.publish(Writer::succeeded), 0U);
  EXPECT_EQ(restored(here()), (Contents{{"closed", "1"}}));
}

TEST_F(MirrorTest, WhileTheToolRunsAFileIsPublishedOnceItsFolderHasSettled) {
  test::Faults faults;
  const test::TempDir directory;
  Repository store(here());
  Publisher publisher(store, Key("tool"), directory.path(), {});
  test::write_file(directory / "a/kernel", "1");
  test::write_file(directory / "b/source", "2");
  const os::Fd log_file = os::create_exclusive(directory / "b/log", 0600);
  faults.advance_clocks(3s);
  EXPECT_EQ(publisher.publish(Writer::running), 1U);
  EXPECT_EQ(restored(here()), (Contents{{"a/kernel", "1"}}));
  faults.advance_clocks(1min);
  EXPECT_EQ(publisher.publish(Writer::running), 1U);
  EXPECT_EQ(restored(here()), (Contents{{"a/kernel", "1"}, {"b/source", "2"}}));
}

TEST_F(MirrorTest, AFailureKeepsWhatWasPublishedAndAddsNothing) {
  const test::TempDir directory;
  Repository store(here());
  Publisher publisher(store, Key("tool"), directory.path(), {});
  test::write_file(directory / "whole", "1");
  publisher.publish(Writer::succeeded);
  test::write_file(directory / "half", "ha");
  publisher.publish(Writer::failed);
  EXPECT_EQ(restored(here()), (Contents{{"whole", "1"}}));
}

TEST_F(MirrorTest, AStartRepairsTheDirectoryAndClearsWhatAKilledJobLeft) {
  const Contents files{{"cut", "12345"}, {"flipped", "12345"}, {"gone", "1"}, {"a/file", "2"}};
  publish(here(), files);
  fs::path stale_lock;
  {
    const Job killed(here());
    const auto time = fs::last_write_time(killed.path("flipped"));
    fs::remove(killed.path("gone"));
    fs::remove_all(killed.path("a"));
    fs::create_directories(top / "outside");
    fs::create_symlink(top / "outside", killed.path("a"));
    killed.write({{"cut", "12"}, {"flipped", "12045"}, {"half", "ha"}, {"b/build.lock", ""}});
    fs::last_write_time(killed.path("flipped"), time);
    stale_lock = killed.path("b");
  }
  EXPECT_EQ(Job(here()).contents(), files);
  EXPECT_FALSE(fs::exists(stale_lock));
  EXPECT_TRUE(fs::is_empty(top / "outside"));
}

TEST_F(MirrorTest, AFolderWithALostFileIsLeftOutAndHealsWhenTheToolMakesItAgain) {
  const Contents folder{{"a/done", "mark"}, {"a/kernel", "lost code"}};
  publish(here(), {{"a/done", "mark"}, {"a/kernel", "lost code"}, {"b/kernel", "other"}});
  fs::resize_file(entries_with("lost code").at(0), 200);
  remove_idle_folders(settings::load_config(here()));
  Job job(here());
  EXPECT_EQ(job.contents(), (Contents{{"b/kernel", "other"}}));
  EXPECT_FALSE(fs::exists(job.path("a")));
  job.write(folder);
  job.finish();
  EXPECT_EQ(restored(here()).size(), 3U);
}

TEST_F(MirrorTest, AnEvictedFileThatIsStillInTheDirectoryIsStoredAgain) {
  publish(here(), {{"kernel", "costly"}});
  fs::remove(entries_with("costly").at(0));
  EXPECT_EQ(publish(here(), {}), 1U);
  EXPECT_EQ(restored(here()), (Contents{{"kernel", "costly"}}));
}

TEST_F(MirrorTest, ADamagedListingIsReplaced) {
  publish(here(), {{"first-name", "1"}});
  fs::resize_file(entries_with("first-name").at(0), 150);
  publish(here(), {{"first-name", "1"}});
  EXPECT_EQ(restored(here()).size(), 1U);
}

TEST_F(MirrorTest, AFullDiskLeavesNoPartOfAFileAndOneWarning) {
  publish(here(), {{"a", "1"}, {"b", "2"}});
  const test::TempDir directory;
  Repository store(here());
  test::Faults faults;
  faults.fail(os::Call::write, ENOSPC);
  const SyncedDirectory synced(store, Key("tool"), directory.path());
  EXPECT_TRUE(fs::is_empty(directory.path()));
  EXPECT_THAT(log.warnings(), ElementsAre(HasSubstr("No space left")));
}

TEST_F(MirrorTest, TheBudgetBoundsAFileAndTheDirectory) {
  publish(here(), {{"old", std::string(6000, 'a')}});
  publish(here(), {{"new", std::string(6000, 'b')}});
  Settings small = here();
  small.max_size = 10'000;
  Job job(small);
  EXPECT_TRUE(fs::exists(job.path("new")));
  EXPECT_FALSE(fs::exists(job.path("old")));
  job.write({{"huge", std::string(20'000, 'c')}});
  EXPECT_EQ(job.finish(), 0U);
  EXPECT_THAT(log.warnings(), ElementsAre(HasSubstr("more than max_size")));
}

TEST_F(MirrorTest, AReadOnlyCacheFillsADirectoryElsewhereAndIsNotWrittenTo) {
  publish(here(), {{"kernel", "1"}});
  const Contents before = contents_of(top / "cache");
  Settings readonly = here();
  readonly.readonly = true;
  Job job(readonly);
  EXPECT_EQ(job.contents(), (Contents{{"kernel", "1"}}));
  job.write({{"new", "2"}});
  EXPECT_EQ(job.finish(), 0U);
  EXPECT_TRUE(contents_of(top / "cache") == before);
}

TEST_F(MirrorTest, TheDirectoryIsNotOnAMountThatForbidsCode) {
  test::Faults faults;
  faults.pretend_noexec(top.path());
  EXPECT_FALSE(Job(here()).site.path().starts_with(top.path().native()));
}

TEST_F(MirrorTest, ASaltSetsListingsApart) {
  Settings salted = here();
  salted.salt = "pepper";
  publish(salted, {{"kernel", "1"}});
  EXPECT_THAT(restored(here()), IsEmpty());
  EXPECT_EQ(restored(salted).size(), 1U);
}

}  // namespace
}  // namespace hotstart::directory
