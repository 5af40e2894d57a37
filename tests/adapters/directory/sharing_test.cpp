// Jobs at the same time, on one machine and on several.

#include <list>
#include <mutex>

#include "fixture.hpp"
#include "hotstart/tier.hpp"
#include "support/child.hpp"

namespace hotstart::directory {
namespace {

TEST_F(MirrorTest, AJobThatJoinsAnotherOnlyAddsFiles) {
  publish(on_host("here"), {{"edited", "old"}});
  const Job first(on_host("here"));
  first.write({{"edited", "newer"}, {"build.lock", ""}});
  publish(on_host("there"), {{"a/from_there", "1"}});

  const Job second(on_host("here"));
  EXPECT_EQ(second.site.path(), first.site.path());
  EXPECT_EQ(second.contents(),
            (Contents{{"edited", "newer"}, {"build.lock", ""}, {"a/from_there", "1"}}));
}

TEST_F(MirrorTest, TheWaitForAJobThatIsStuckFillingTheDirectoryHasABound) {
  Settings impatient = here();
  impatient.max_wait = std::chrono::milliseconds(20);
  Repository store(impatient);
  SharedFolder stuck(store, "tool");
  EXPECT_THROW(SharedFolder(store, "tool"), os::Error);
  stuck.end_turn();
  EXPECT_FALSE(SharedFolder(store, "tool").alone());
}

TEST_F(MirrorTest, JobsThatShareADirectoryPublishAFileOnce) {
  Job first(here());
  Job second(here());
  first.write({{"kernel", "1"}});
  EXPECT_EQ(first.finish() + second.finish(), 1U);
}

TEST_F(MirrorTest, WhatAKilledJobLeftIsNotPublishedByItsNeighbours) {
  Job neighbour(here());
  {
    Job killed(here());
    killed.write({{"half", "ha"}});
    killed.finish(Writer::failed);
  }
  Job newcomer(here());
  neighbour.finish();
  newcomer.write({{"whole", "1"}});
  newcomer.finish();
  EXPECT_EQ(restored(here()), (Contents{{"whole", "1"}}));
}

TEST_F(MirrorTest, ADirectoryIsRemovedOnlyWhenIdle) {
  const settings::Config config = settings::load_config(here());
  std::string path;
  {
    const Job job(here());
    path = job.site.path();
    remove_idle_folders(config);
  }
  remove_idle_folders(config, std::chrono::hours(1));
  EXPECT_TRUE(fs::exists(path));
  remove_idle_folders(config);
  EXPECT_TRUE(fs::is_empty(fs::path(path).parent_path()));
}

TEST_F(MirrorTest, TheAdditionsOfHostsThatEndTogetherAreAllKept) {
  constexpr int kHosts = 8;
  test::SharedCounter ready;
  Contents all;
  std::list<test::Child> hosts;
  for (int i = 0; i < kHosts; ++i) {
    const std::string name = std::to_string(i);
    all[name] = "from " + name;
    hosts.emplace_back([&] {
      Job job(on_host(name));
      job.write({{name, "from " + name}});
      ready.arrive_and_await(kHosts);
      EXPECT_EQ(job.finish(), 1U);
    });
  }
  for (test::Child& host : hosts) EXPECT_TRUE(host.join());
  EXPECT_EQ(restored(on_host("new")), all);
}

/// A remote without leases, on which another writer's listing lands just after ours, once.
class ContestedTier final : public Tier {
 public:
  [[nodiscard]] std::string name() const override { return "contested"; }

  bool get(const Digest& key, const Sink& sink) override {
    const std::lock_guard lock(mutex_);
    if (stored_.contains(key)) sink(stored_[key]);
    return stored_.contains(key);
  }

  void put(const Digest& key, std::span<const std::byte> bytes) override {
    const std::lock_guard lock(mutex_);
    if (key == Key("tool").digest() && ++listings_ == 2) return;
    stored_[key].assign(bytes.begin(), bytes.end());
  }

  void remove(const Digest& /*key*/) override {}

 private:
  std::mutex mutex_;
  std::map<Digest, std::vector<std::byte>> stored_;
  int listings_ = 0;
};

TEST_F(MirrorTest, WithoutLeasesAnAdditionThatWasOverwrittenIsMadeAgain) {
  const auto remote = std::make_shared<ContestedTier>();
  const auto host = [&](const char* name) {
    return Settings{.dir = top / name, .tiers = {remote}};
  };
  publish(host("a"), {{"first", "1"}});
  publish(host("b"), {{"second", "2"}});
  EXPECT_EQ(restored(host("c")), (Contents{{"first", "1"}, {"second", "2"}}));
}

TEST_F(MirrorTest, AHostWithAListingOfItsOwnStillSeesWhatOthersAddedAndRemoved) {
  publish(on_host("a"), {{"first", "1"}});
  {
    Job other(on_host("b"));
    other.write({{"second", "2"}});
    fs::remove(other.path("first"));
    other.finish();
  }
  EXPECT_EQ(Job(on_host("a")).contents(), (Contents{{"second", "2"}}));
}

TEST_F(MirrorTest, ARemovalDoesNotUndoWhatAnotherHostPublishedMeanwhile) {
  publish(on_host("a"), {{"kernel", "old"}});
  Job remover(on_host("a"));
  publish(on_host("b"), {{"kernel", "new"}});
  fs::remove(remover.path("kernel"));
  remover.finish();
  EXPECT_EQ(restored(on_host("c")), (Contents{{"kernel", "new"}}));
}

TEST_F(MirrorTest, AnEditWinsOverTheRecordOfAHostWhoseClockIsAhead) {
  {
    test::Faults faults;
    faults.advance_clocks(std::chrono::hours(24));
    publish(on_host("ahead"), {{"kernel", "old"}});
  }
  publish(on_host("a"), {{"kernel", "new"}});
  EXPECT_EQ(restored(on_host("b")), (Contents{{"kernel", "new"}}));
}

TEST_F(MirrorTest, AFolderWinsOverALinkOfTheSameName) {
  Job linker(on_host("a"));
  publish(on_host("b"), {{"name/kernel", "1"}});
  fs::create_symlink(".", linker.path("name"));
  linker.finish();
  EXPECT_EQ(restored(on_host("c")), (Contents{{"name/kernel", "1"}}));
}

TEST_F(MirrorTest, ARecordWithConditionsCannotLeaveTheDirectory) {
  Repository store(here());
  const SharedFolder folder(store, "tool");
  const std::string digest(32, 'd');
  store.save(digest, "");
  const std::string group = ".tmp-if/0123456789abcdef";
  const auto link = [](const char* target) {
    return ListedFile{.kind = ListedFile::Kind::link, .content = target};
  };
  const Listing chosen = JobInputs(store, folder, Place::of({"true"}))
                             .select(decode(encode(Listing{{group, {.content = digest}},
                                                           {group + "/inside", link("a")},
                                                           {group + "/outside", link("../a")},
                                                           {group + "x../a", link("a")}})));
  EXPECT_EQ(chosen, (Listing{{"inside", link("a")}}));
}

TEST_F(MirrorTest, ARemoteCatchesUpOnWhatItMissed) {
  publish({.dir = top / "a"}, {{"kernel", "1"}});
  publish(on_host("a", "?readonly"), {});
  EXPECT_TRUE(restored(on_host("b")).empty());
  publish(on_host("a"), {});
  EXPECT_EQ(restored(on_host("c")), (Contents{{"kernel", "1"}}));
}

TEST_F(MirrorTest, AHostKeepsWhatItFetchedWhenTheRemoteIsGone) {
  publish(on_host("a"), {{"kernel", "1"}});
  publish(on_host("b"), {});
  EXPECT_EQ(restored({.dir = top / "b"}), (Contents{{"kernel", "1"}}));
}

}  // namespace
}  // namespace hotstart::directory
