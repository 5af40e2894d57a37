#include <atomic>
#include <cstdlib>
#include <list>
#include <stdexcept>
#include <thread>

#include "core/cache/uploads.hpp"
#include "core/chain/fixture.hpp"
#include "remote/store.hpp"

namespace hotstart::test {
namespace {

using Remotes = ChainTest;
using Kind = Fault::Kind;

TEST_F(Remotes, AHitIsCopiedToEveryWritableTierBeforeItsOwn) {
  build();
  const auto first = std::make_shared<MapTier>();
  const auto fixed = std::make_shared<MapTier>();
  const auto last = std::make_shared<MapTier>();
  fixed->is_readonly = true;
  EXPECT_EQ(build({.tiers = {first, fixed, tier, last}}), "code");
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(open().get(key));
  EXPECT_EQ(first->at(key.digest()), tier->at(key.digest()));
  EXPECT_EQ(fixed->puts.value() + last->puts.value() + last->gets.value(), 0);
  EXPECT_EQ(tier->puts.value(), 1);
}

TEST_F(Remotes, TheProcessesOfOneHostFetchAnEntryOnce) {
  build();
  dir = temp / "crowded";
  const int before = tier->gets.value();
  SharedCounter waiting;
  tier->before_get = [&] { waiting.await(3); };
  std::list<Child> processes;
  for (int i = 0; i < 4; ++i) {
    processes.emplace_back([&] {
      const auto note_once = [&, noted = false]() mutable {
        if (!std::exchange(noted, true)) waiting.add();
      };
      open({.tiers = {tier}}).get_or_compile(key, compiler(), {.on_wait = note_once});
    });
  }
  for (Child& process : processes) EXPECT_TRUE(process.join());
  EXPECT_EQ(tier->gets.value() - before, 1);
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(Remotes, ACallerDoesNotWaitForItsUploadButTheLeaseDoes) {
  SharedCounter returned;
  tier->before_put = [&] { returned.await(); };
  const fs::path leases = share / "parcels/v1/leases";
  {
    Cache cache = new_host({.remote = share_url, .tiers = {tier}});
    cache.get_or_compile(key, compiler());
    tier->puts.await();
    EXPECT_EQ(files_below(leases).size(), 1U);
    EXPECT_TRUE(leftovers().empty());
    returned.add();
  }
  EXPECT_NE(tier->at(key.digest()), "");
  EXPECT_TRUE(files_below(leases).empty());
}

TEST_F(Remotes, ClosingGivesUpOnUploadsAfterALease) {
  const auto stuck = std::make_shared<SharedCounter>();
  tier->before_put = [stuck] { stuck->await(); };
  {
    Cache cache = new_host({.lease = 20ms});
    for (int i = 0; i < 10; ++i) cache.put(numbered(i), {});
  }
  EXPECT_TRUE(log.mentions("10 upload(s) unfinished"));
  stuck->add();
  await([&] { return tier.use_count() == 1; });
  EXPECT_LE(tier->puts.value(), 4);
}

TEST_F(Remotes, ExitWaitsForTheUploadsOfACacheThatIsNeverClosed) {
  SharedCounter exiting;
  SharedCounter uploaded;
  tier->before_put = [&] {
    exiting.await();
    uploaded.add();
  };
  Child child([&] {
    Cache cache = new_host();
    cache.put(key, {});
    exiting.add();
    std::exit(0);
  });
  EXPECT_TRUE(child.join());
  EXPECT_EQ(uploaded.value(), 1);
}

TEST_F(Remotes, TheChildOfAForkNeitherSendsNorAwaitsItsParentsUploads) {
  SharedCounter forked;
  tier->before_put = [&] { forked.await(); };
  std::optional<Cache> cache = new_host({.remote = share_url, .lease = 1h, .tiers = {tier}});
  cache->get_or_compile(key, compiler());
  tier->puts.await();
  EXPECT_TRUE(Child([&] {
                tier->before_put = {};
                cache->put(numbered(1), {});
                cache.reset();
                EXPECT_NE(tier->at(numbered(1).digest()), "");
                EXPECT_EQ(tier->at(key.digest()), "");
              }).join());
  EXPECT_EQ(files_below(share / "parcels/v1/leases").size(), 1U);
  forked.add();
  cache.reset();
}

TEST_F(Remotes, WritesToOneKeyArriveInTheirOrder) {
  SharedCounter all_added;
  tier->before_put = [&] { all_added.await(); };
  {
    Cache cache = new_host();
    for (int i = 0; i <= 20; ++i) cache.put(key, {{"out", std::to_string(i)}});
    all_added.add();
  }
  EXPECT_EQ(build(), "20");
}

TEST_F(Remotes, ADamagedEntryIsReplaced) {
  build();
  tier->set(key.digest(), tier->at(key.digest()).substr(0, 250));
  build();
  build();
  EXPECT_EQ(compiles.value(), 2);
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], "in the map is damaged, and will be made again: it ends"));
}

TEST_F(Remotes, OneThatFailsIsAskedOnceThenTriedAgainBehindTheCallersBacks) {
  build();
  std::atomic<bool> down = true;
  SharedCounter trials;
  tier->before_get = [&, caller = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != caller) trials.add();
    if (down) throw 7;  // NOLINT(misc-throw-by-value-catch-by-reference)
  };
  const int before = tier->gets.value();
  {
    Cache cache = new_host();
    for (int i = 1; i <= 200; ++i) cache.get_or_compile(numbered(i), compiler());
    EXPECT_EQ(tier->gets.value() - before - trials.value(), 1);
    EXPECT_EQ(log.warnings().size(), 1U);
    EXPECT_TRUE(has(cache.claim(key).miss_reason(), "the map is failing"));

    down = false;
    await([&] {
      faults.advance_clocks(1min);
      return cache.get(key).has_value();
    });
    EXPECT_GT(trials.value(), 0);
  }
  await([&] { return tier.use_count() == 1; });
}

TEST_F(Remotes, WhatIsTransientIsTriedAgainInSilence) {
  SharedCounter calls;
  tier->before_get = tier->before_put = [&] {
    if (calls.add() % 2 == 1) throw Fault(Kind::transient, "slow down");
  };
  build();
  build();
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(log.warnings().empty());
}

TEST_F(Remotes, AShortPauseThatOneAsksForIsSatOut) {
  build();
  std::vector<os::Duration> times;
  tier->before_get = [&] {
    times.push_back(os::monotonic_now());
    if (times.size() == 1) throw Fault(Kind::transient, "slow down", 1s);
  };
  EXPECT_TRUE(new_host().get(key));
  ASSERT_EQ(times.size(), 2U);
  EXPECT_GE(times[1] - times[0], 1s);
}

TEST_F(Remotes, OneThatAsksForALongPauseIsAMissAndIsLeftAloneThatLong) {
  build();
  std::vector<os::Duration> times;
  SharedCounter asked;
  tier->before_get = [&] {
    if (asked.value() < 2) times.push_back(os::monotonic_now());
    if (asked.add() == 1) throw Fault(Kind::transient, "slow down", 4min);
  };
  {
    Cache cache = new_host();
    EXPECT_FALSE(cache.get(key));
    await([&] {
      faults.advance_clocks(5s);
      return cache.get(key).has_value();
    });
  }
  await([&] { return tier.use_count() == 1; });
  EXPECT_GE(times.at(1) - times.at(0), 4min);
}

TEST_F(Remotes, OneThatIsFullIsStillRead) {
  build();
  tier->before_put = [] { throw std::runtime_error("out of memory"); };
  Cache cache = new_host();
  for (int i = 1; i <= 5; ++i) {
    cache.get_or_compile(numbered(i), compiler());
    detail::Uploads::finish_all();
  }
  EXPECT_TRUE(cache.get(key));
  EXPECT_EQ(tier->puts.value(), 2);
  EXPECT_EQ(log.warnings().size(), 1U);

  tier->before_put = {};
  faults.advance_clocks(5s);
  cache.put(numbered(6), {});
  detail::Uploads::finish_all();
  EXPECT_NE(tier->at(numbered(6).digest()), "");
}

TEST_F(Remotes, RequireHitAsksThemAndReadonlyWritesToNone) {
  build();
  EXPECT_EQ(build({.require_hit = true}), "code");
  key = numbered(1);
  EXPECT_THROW(build({.require_hit = true}), MissError);
  build({.remote = share_url, .readonly = true, .tiers = {tier}});
  EXPECT_EQ(tier->at(key.digest()), "");
  EXPECT_FALSE(fs::exists(share));
}

}  // namespace
}  // namespace hotstart::test
