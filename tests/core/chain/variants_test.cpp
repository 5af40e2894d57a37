#include <list>
#include <thread>

#include "base/os/process.hpp"
#include "core/chain/fixture.hpp"
#include "core/disk/layout.hpp"
#include "core/entry/variants.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

Files for_tile(int tile) {
  return Files{{"out", std::to_string(tile)}}.depends_on_value("tile", std::to_string(tile));
}

Options tile(int number) { return {.values = {{"tile", std::to_string(number)}}}; }

class Variants : public ChainTest {
 protected:
  std::string compile(Cache& cache, const std::function<Files()>& make,
                      const Options& options = {}) {
    const auto counted = [&] {
      compiles.add();
      return make();
    };
    return std::string(cache.get_or_compile(key, counted, options).text("out"));
  }

  std::string with_header(Cache cache, const std::string& text) {
    write_file(header, text);
    return compile(cache, [&] { return Files{{"out", text}}.depends_on(header); });
  }

  fs::path header = temp / "tile.h";
};

TEST_F(Variants, TwoVersionsOfAHeaderBothStayOnDisk) {
  for (int round = 0; round < 8; ++round) {
    const std::string text = round % 2 == 0 ? "16" : "32";
    EXPECT_EQ(with_header(open(), text), text);
  }
  EXPECT_EQ(compiles.value(), 2);
}

TEST_F(Variants, BothReachANewHostThroughAnyRemote) {
  for (const Settings& settings : {Settings{}, Settings{}.set("remote", share_url)}) {
    const int before = compiles.value();
    for (const char* text : {"16", "32", "16", "32"}) {
      EXPECT_EQ(with_header(new_host(settings), text), text);
    }
    EXPECT_EQ(compiles.value() - before, 2);
  }
}

TEST_F(Variants, EachOfSeveralLargeFilesCountsThoughTheyAreReadAtOnce) {
  const auto fill = [&](int number, char letter) {
    write_file(temp / std::to_string(number), std::string((number + 1) << 19, letter));
  };
  const auto compile_all = [&] {
    Cache cache = open();
    compile(cache, [&] {
      return Files{{"out", ""}}
          .depends_on(temp / "0")
          .depends_on(temp / "1")
          .depends_on(temp / "2");
    });
    return compiles.value();
  };
  for (const int number : {0, 1, 2}) fill(number, 'a');
  EXPECT_EQ(compile_all(), 1);
  for (const int number : {0, 1, 2}) {
    fill(number, 'b');
    EXPECT_EQ(compile_all(), number + 2);
    fill(number, 'a');
    EXPECT_EQ(compile_all(), number + 2);
  }
}

TEST_F(Variants, AreKeptInMemoryWithoutADirectory) {
  faults.fail(os::Call::open, EACCES, dir);
  Cache cache = open();
  for (const int number : {1, 2, 1, 2}) {
    EXPECT_EQ(
        compile(cache, [&] { return for_tile(number); }, tile(number)), std::to_string(number));
  }
  EXPECT_EQ(compiles.value(), 2);
}

TEST_F(Variants, AFetchedOneThenNeedsNoRemote) {
  new_host().put(key, for_tile(1));
  EXPECT_TRUE(new_host().get(key, tile(1)));
  EXPECT_TRUE(open().get(key, tile(1)));
  EXPECT_FALSE(open().get(key, tile(2)));
}

TEST_F(Variants, AVariableCountsByItsValueAndByBeingUnset) {
  Cache cache = open();
  const auto read = [&] {
    return compile(cache, [] {
      return Files{{"out", os::variable("TILE").value_or("unset")}}.depends_on_variable("TILE");
    });
  };
  EXPECT_EQ(read(), "unset");
  for (const char* value : {"", "16", "", "16"}) {
    const Variable set("TILE", value);
    EXPECT_EQ(read(), value);
  }
  EXPECT_EQ(read(), "unset");
  EXPECT_EQ(compiles.value(), 3);
  const Variable set("TILE", "64");
  EXPECT_TRUE(has(cache.why(key), "$TILE has changed: 16 -> 64"));
}

TEST_F(Variants, AListingCountsByItsNamesInTheCallersOwnTree) {
  write_file(temp / "a/kernel.h", "");
  write_file(temp / "b/kernel.h", "other text");
  Cache cache = open();
  cache.put(key, Files().depends_on_listing(temp / "a"), {.roots = {temp / "a"}});
  EXPECT_TRUE(cache.get(key, {.roots = {temp / "b"}}));
  write_file(temp / "b/new.h", "");
  EXPECT_TRUE(has(cache.why(key, {.roots = {temp / "b"}}), "/b holds other names"));
  EXPECT_TRUE(has(cache.why(key, {.roots = {temp / "c"}}), "/c is gone"));
}

TEST_F(Variants, AHitThatPassesOverOthersCountsOnceAndAsksAboutEachOnce) {
  Cache cache = open();
  for (const char* bound : {"8", "64", "512"}) {
    cache.put(key, Files{{"out", bound}}.depends_on_check("size", bound).compile_time(1s));
  }
  std::vector<std::string> asked;
  const auto only = [&](std::string_view wanted) {
    asked.clear();
    return Options{.check = [&, wanted](const Entry& entry) {
      return asked.emplace_back(entry.text("out")) == wanted;
    }};
  };
  EXPECT_EQ(cache.get(key, only("8")).value().text("out"), "8");
  EXPECT_EQ(asked, (std::vector<std::string>{"512", "64", "8"}));
  EXPECT_EQ(cache.stats().hits, 1U);
  EXPECT_EQ(cache.stats().misses, 0U);
  EXPECT_EQ(cache.stats().seconds_saved, 1);

  EXPECT_TRUE(has(cache.claim(key, only("")).miss_reason(), "check refused it for size: 512"));
  EXPECT_EQ(asked.size(), 3U);
  EXPECT_TRUE(has(cache.claim(key).miss_reason(), "no check is given for size"));
}

TEST_F(Variants, ACheckCanSayWhyItRefuses) {
  Cache cache = open();
  for (const char* bound : {"8", "64"}) {
    cache.put(key, Files{{"out", bound}}.depends_on_check("size", bound));
  }
  const auto only = [](std::string_view wanted) {
    return Options{.check = [wanted](const Entry& entry) {
      if (entry.text("out") == wanted) return true;
      throw StaleError("it is for " + std::string(entry.text("out")));
    }};
  };
  EXPECT_EQ(cache.get(key, only("8")).value().text("out"), "8");
  EXPECT_TRUE(has(cache.claim(key, only("")).miss_reason(), "it is for 64"));
}

TEST_F(Variants, WhatACheckThrowsReachesTheCaller) {
  Cache cache = open();
  cache.put(key, Files{});
  const Options options{.check = [](const Entry&) -> bool { throw wire::Malformed("mine"); }};
  EXPECT_EQ(message_of<wire::Malformed>([&] { (void)cache.claim(key, options); }), "mine");
  EXPECT_TRUE(cache.get(key));
}

TEST_F(Variants, AWaiterDoesNotTakeAnothersVariant) {
  Cache cache = open();
  std::optional<Claim> first = cache.claim(key, tile(1));
  SharedCounter waiting;
  std::thread other([&] {
    Options options = tile(2);
    options.on_wait = [&] { waiting.add(); };
    EXPECT_EQ(compile(cache, [] { return for_tile(2); }, options), "2");
  });
  await([&] { return waiting.value() > 0; });
  first->publish(for_tile(1));
  other.join();
  EXPECT_EQ(cache.get(key, tile(1)).value().text("out"), "1");
}

TEST_F(Variants, HostsThatAddAtOnceLoseNone) {
  const Settings settings = Settings{}.set("remote", share_url);
  const fs::path common = dir;
  std::list<Child> hosts;
  for (int number = 0; number < 8; ++number) {
    hosts.emplace_back([&, number] {
      Cache({.dir = common}).put(key, for_tile(number));
      new_host(settings).put(key, for_tile(number));
    });
  }
  for (Child& each : hosts) EXPECT_TRUE(each.join());
  for (int number = 0; number < 8; ++number) {
    EXPECT_TRUE(Cache({.dir = common}).get(key, tile(number))) << number;
    EXPECT_TRUE(new_host(settings).get(key, tile(number))) << number;
  }
}

TEST_F(Variants, AKeyKeepsItsLatestAndRemovesTheRest) {
  Cache cache = open();
  const int count = entry::kMaxVariants + 3;
  for (int number = 0; number < count; ++number) cache.put(key, for_tile(number));
  EXPECT_EQ(cache.stats().entries, entry::kMaxVariants + 1) << "with their list";
  EXPECT_FALSE(cache.get(key, tile(2)));
  EXPECT_TRUE(open().get(key, tile(3)));
}

TEST_F(Variants, AHostWhoseClockLagsStillAddsToAFullList) {
  Cache cache = open();
  faults.advance_clocks(1h);
  for (std::size_t number = 1; number <= entry::kMaxVariants; ++number) {
    cache.put(key, for_tile(static_cast<int>(number)));
  }
  faults.advance_clocks(-1h);
  cache.put(key, for_tile(0));
  EXPECT_TRUE(open().get(key, tile(0)));
}

TEST_F(Variants, TheLatestPutWinsAmongThoseThatHold) {
  write_file(header, "16");
  Cache cache = open();
  const auto put = [&](const char* text, Files files) {
    cache.put(key, files.add("out", text));
    EXPECT_EQ(cache.get(key).value().text("out"), text);
    EXPECT_EQ(open().get(key).value().text("out"), text);
  };
  put("a", Files());
  put("b", Files().depends_on(header));
  put("c", Files().depends_on_absence(temp / "none"));
  put("d", Files().depends_on(header));
  put("e", Files());
}

TEST_F(Variants, ARejectionTakesOnlyTheOneThatWasServed) {
  for (const int number : {1, 2}) new_host().put(key, for_tile(number));
  Cache cache = new_host();
  ASSERT_TRUE(cache.get(key, tile(2)) && cache.get(key, tile(1)));
  cache.reject(key, "it does not load");
  EXPECT_FALSE(cache.get(key, tile(1))) << "though the remote's copy has another head";
  EXPECT_TRUE(cache.get(key, tile(2)));
}

TEST_F(Variants, ARejectionMeansWhatWasCompiledInTheBackground) {
  Cache cache = open();
  compile(cache, [] { return for_tile(1); }, tile(1));
  cache.get_or_start(key, [] { return for_tile(2); }, tile(2)).wait();
  cache.reject(key, "it does not load");
  EXPECT_TRUE(cache.get(key, tile(1)));
  EXPECT_FALSE(cache.get(key, tile(2)));
}

TEST_F(Variants, AnOldOneThatArrivesLateDoesNotPushOutANewer) {
  new_host().put(key, for_tile(0));
  faults.advance_clocks(1h);
  Cache cache = new_host();
  for (std::size_t number = 1; number <= entry::kMaxVariants; ++number) {
    open().put(key, for_tile(static_cast<int>(number)));
  }
  EXPECT_TRUE(cache.get(key, tile(0)));
  EXPECT_TRUE(open().get(key, tile(1)));
}

TEST_F(Variants, DamageToAnyOfTheirFilesIsAMissThatTheNextCompileMends) {
  with_header(open(), "16");
  for (const fs::path& file : files_below(dir / "v1")) {
    if (!disk::ItemName::parse(file.filename().native())) continue;
    write_file(file, "junk");
    EXPECT_EQ(with_header(open(), "16") + with_header(open(), "16"), "1616");
  }
  EXPECT_EQ(compiles.value(), 3);
}

TEST_F(Variants, AnEvictedOneIsNamedAsSuch) {
  Cache cache = open({.max_entries = 3, .memory_size = 0});
  cache.put(key, for_tile(1).add("large", noise(1 << 20)));
  cache.put(key, for_tile(2).compile_time(1h));
  cache.put(numbered(1), Files().compile_time(1h));
  EXPECT_TRUE(has(cache.why(key, tile(1)), "its entry was evicted"));
}

}  // namespace
}  // namespace hotstart::test
