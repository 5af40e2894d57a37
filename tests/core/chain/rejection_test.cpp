#include <thread>

#include "core/chain/fixture.hpp"

namespace hotstart::test {
namespace {

using Rejection = ChainTest;

TEST_F(Rejection, OfAnOldCopyLeavesTheEntryThatHasReplacedIt) {
  for (const std::uint64_t memory : {0, 1 << 20}) {
    new_host().put(key, {{"out", "old"}});
    {
      Cache stale = new_host({.memory_size = memory});
      ASSERT_EQ(stale.get(key).value().text("out"), "old");
      new_host().put(key, {{"out", "good"}});
      stale.reject(key, "it does not load");
      EXPECT_EQ(stale.get_or_compile(key, compiler()).text("out"), "good");
    }
    EXPECT_EQ(build(), "good");
  }
  EXPECT_EQ(compiles.value(), 0);
}

TEST_F(Rejection, ByOneHostTakesNothingFromTheOthersAndOutlastsItsProcess) {
  build({}, "shared");
  const std::string parcel = tier->at(key.digest());
  {
    Cache faulty = new_host();
    ASSERT_TRUE(faulty.get(key));
    faulty.reject(key, "libcuda.so.1 is missing");
  }
  EXPECT_EQ(tier->at(key.digest()), parcel);
  EXPECT_FALSE(open({.tiers = {tier}}).get(key));
  EXPECT_TRUE(open({.require_hit = true, .tiers = {tier}}).get(key));
  EXPECT_EQ(build(), "shared");
}

TEST_F(Rejection, IsFollowedByACompileThatReplacesABadEntryForAll) {
  build({}, "bad");
  {
    Cache cache = new_host();
    ASSERT_TRUE(cache.get(key));
    cache.reject(key, "it does not load");
    cache.get_or_compile(key, compiler("good"));
  }
  EXPECT_EQ(build(), "good");
}

TEST_F(Rejection, InADirectoryThatOthersShareRemovesNothing) {
  for (const bool on_network : {false, true}) {
    if (on_network) faults.pretend_network();
    const Settings settings{.shared = !on_network};
    new_host(settings).put(key, {{"out", "shared"}});
    open(settings).reject(key, "a symbol is missing");
    EXPECT_TRUE(fs::exists(path_of(key)));
    EXPECT_EQ(open(settings).get_or_compile(key, compiler("own")).text("out"), "own");
  }
}

TEST_F(Rejection, ByASecondThreadLeavesTheFirstsReplacement) {
  Cache cache = open();
  cache.put(key, {{"out", "bad"}});
  ASSERT_TRUE(cache.get(key));
  std::thread([&] {
    cache.reject(key, "it does not load");
    cache.get_or_compile(key, compiler("good"));
  }).join();
  cache.reject(key, "it does not load");
  EXPECT_EQ(cache.get(key).value().text("out"), "good");
  EXPECT_EQ(fetch(), "good");
}

TEST_F(Rejection, KeepsAnEntryFromBeingFetchedAgain) {
  build({}, "bad");
  tier->is_readonly = true;
  for (const std::uint64_t memory : {0, 1 << 20}) {
    Cache cache = new_host({.memory_size = memory, .readonly = memory == 0});
    ASSERT_TRUE(cache.get(key));
    cache.reject(key, "it does not load");
    EXPECT_EQ(cache.get_or_compile(key, compiler("good")).text("out"), "good");
  }
}

TEST_F(Rejection, GivesEachRemotesEntryOneChance) {
  const auto second = std::make_shared<MapTier>();
  build({}, "bad");
  build({.tiers = {second}}, "also bad");
  tier->is_readonly = second->is_readonly = true;
  Cache cache = new_host({.tiers = {tier, second}});
  for (const char* const expected : {"bad", "also bad", "good"}) {
    EXPECT_EQ(cache.get_or_compile(key, compiler("good")).text("out"), expected);
    cache.reject(key, "it does not load");
  }
}

}  // namespace
}  // namespace hotstart::test
