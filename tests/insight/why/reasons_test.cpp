#include <cerrno>

#include "base/os/process.hpp"
#include "core/disk/maintenance.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"
#include "insight/why/fixture.hpp"
#include "insight/why/journal.hpp"

namespace hotstart::test {
namespace {

TEST_F(Why, TheFirstOfANameIsNewWhateverElseIsStored) {
  compile(numbered(1));
  EXPECT_EQ(open().why(matmul({"-O2"})),
            "matmul (" + digits_of(matmul({"-O2"})) +
                ") would miss, since it is new, with no earlier entry to compare");
}

TEST_F(Why, EachFunctionUnderOneNameIsComparedOnlyWithItself) {
  const auto kernel = [](const char* function, int warps) {
    return Key("triton.kernel", {{"function", function}, {"warps", warps}});
  };
  compile(kernel("add", 4));
  EXPECT_TRUE(has(open().why(kernel("scale", 4)), "it is new"));
  EXPECT_TRUE(has(open().why(kernel("add", 8)), "triton.kernel add ("));
  EXPECT_TRUE(has(open().why(kernel("add", 8)), "\n  warps: 4 -> 8"));
}

TEST_F(Why, TheNearestIsFoundAmongThousandsOfLaterEntriesOfItsName) {
  const auto source = [](int number, const char* level) {
    return matmul({level, "-c", std::to_string(number) + ".c"}, number);
  };
  Cache cache = open();
  for (int number = 0; number < 2000; ++number) cache.put(source(number, "-O2"), {});
  for (const int number : {0, 1, 1000}) {
    const std::string text = cache.why(source(number, "-O3"));
    EXPECT_TRUE(has(text, "it differs from " + digits_of(source(number, "-O2"))));
    EXPECT_TRUE(text.ends_with(dir.native() + "\n  flags: -O2 -> -O3")) << text;
  }
}

TEST_F(Why, OfEntriesThatAreEquallyNearTheLatestIsShown) {
  for (int tile = 0; tile < 100; ++tile) compile(matmul({}, tile));
  EXPECT_TRUE(has(open().why(matmul({}, 500)), "tile: 99 -> 500"));
}

TEST_F(Why, AKeyThatHasSinceBeenCompiledIsExplainedAsOfItsMiss) {
  compile(matmul({"-O2"}, 32));
  compile(matmul({"-O3"}, 64));
  compile(matmul({"-O3"}, 128));
  Cache cache = open();
  const std::string text = cache.why(matmul({"-O3"}, 64));
  EXPECT_TRUE(has(text, ") has an entry in " + dir.native() + "\n"));
  EXPECT_TRUE(text.ends_with("flags: -O2 -> -O3\n  tile: 32 -> 64")) << text;
  EXPECT_EQ(cache.stats().hits + cache.stats().misses, 0U);
}

TEST_F(Why, AnEvictionIsNamedWithItsTime) {
  compile(numbered(1), {.max_entries = 1});
  compile(numbered(2), {.max_entries = 1});
  faults.advance_clocks(3h);
  EXPECT_TRUE(has(open().why(numbered(1)), "its entry was evicted 3.0 h ago"));
  EXPECT_TRUE(has(open().claim(numbered(1)).miss_reason(), "evicted 3.0 h ago"));

  const auto collect = [&](const char* options) {
    const std::string command =
        "HOTSTART_MAX_SIZE=1 HOTSTART_DIR=" + dir.native() + " " HOTSTART_CLI " gc";
    EXPECT_EQ(os::run({.words = {"sh", "-c", command + options}}).status, 0);
  };
  collect(" --dry-run");
  EXPECT_TRUE(has(open().why(numbered(2)), "has an entry"));
  collect("");
  EXPECT_TRUE(has(open().why(numbered(2)), "its entry was evicted"));
}

TEST_F(Why, DamageRemovalAndRejectionAreToldApartInALaterProcess) {
  for (int number = 1; number <= 3; ++number) compile(numbered(number));
  fs::resize_file(path_of(numbered(1)), 10);
  fs::remove(path_of(numbered(2)));
  open().reject(numbered(3), "unknown opcode");
  faults.advance_clocks(20min);
  EXPECT_TRUE(has(open().why(numbered(1)), "its entry is damaged: it has only 10 bytes"));
  EXPECT_TRUE(has(open().why(numbered(2)), "its entry was removed"));
  EXPECT_TRUE(has(open().why(numbered(3)), "its entry was rejected 20 min ago: unknown opcode"));
}

TEST_F(Why, AChangedHeaderIsNamed) {
  const fs::path header = write_file(temp / "tile.h", "1");
  open().put(key, Files{}.depends_on(header));
  write_file(header, "22");
  EXPECT_TRUE(has(open().why(key), header.native() + " has changed"));
}

TEST_F(Why, AResultThatCouldNotBeKeptSaysWhyNot) {
  open({.max_size = 1000}).put(numbered(1), {{"out", std::string(2000, 'x')}});
  EXPECT_TRUE(has(open().why(numbered(1)), "but not stored: its 2"));
  EXPECT_TRUE(has(open().why(numbered(1)), "bytes are more than max_size"));

  faults.fail(os::Call::rename, ENOSPC);
  compile(numbered(2));
  faults.heal();
  EXPECT_TRUE(has(open().why(numbered(2)), "No space left on device"));
}

TEST_F(Why, RequireHitNamesTheFieldEvenInAReadOnlyCache) {
  compile(matmul({"-O2"}));
  Cache strict = open({.readonly = true, .require_hit = true});
  EXPECT_TRUE(has(message_of<MissError>([&] { (void)strict.claim(matmul({"-O3"})); }),
                  "\n  flags: -O2 -> -O3\n"));
}

TEST_F(Why, AnotherSaltIsADifference) {
  compile(key, {.salt = "v1"});
  EXPECT_TRUE(has(open({.salt = "v2"}).why(key), "(salt): v1 -> v2"));
  EXPECT_TRUE(has(open({.disable = true}).why(key), "the cache is disabled"));
}

class WhyOverRuns : public Why {
 protected:
  static Key stamped(int tile, int run) {
    return matmul({"-O2", "-I/tmp/build-" + std::to_string(run)}, tile);
  }

  void run(const std::vector<Key>& keys) {
    Child child([&] {
      for (const Key& each : keys) compile(each);
    });
    ASSERT_TRUE(child.join());
  }
};

TEST_F(WhyOverRuns, AFieldThatIsNewInEveryRunIsPointedOut) {
  run({stamped(32, 1), stamped(64, 1)});
  EXPECT_FALSE(has(open().why(stamped(64, 9)), "a new value"));
  run({stamped(32, 2), stamped(64, 2)});
  const std::string text = open().why(stamped(64, 9));
  EXPECT_TRUE(has(text, "flags: -I/tmp/build-2 -> -I/tmp/build-9"));
  EXPECT_TRUE(has(text, "flags has had a new value in each of 3 runs"));
}

TEST_F(WhyOverRuns, TheManyShapesOfAProgramAreNotTakenForSuchAField) {
  run({matmul({}, 1), matmul({}, 2), matmul({}, 3)});
  EXPECT_FALSE(has(open().why(matmul({}, 9)), "a new value"));
  run({matmul({}, 4)});
  fs::last_write_time(path_of(matmul({}, 3)), fs::file_time_type::clock::now() + 1min);  // A hit.
  EXPECT_FALSE(has(open().why(matmul({}, 9)), "a new value"));
}

TEST_F(WhyOverRuns, ACompileThatNeverStoresIsPointedOut) {
  ASSERT_TRUE(Child([&] { (void)open().claim(key); }).join());
  EXPECT_TRUE(has(open().why(key), "it also missed in 1 earlier process, which stored nothing"));
}

TEST_F(Why, AHitTouchesNoneOfTheBookkeeping) {
  compile(key);
  Cache cache = open();
  int opened = 0;
  faults.set_rule([&](os::Call, std::string_view path) {
    opened += path.ends_with("/history") || path.ends_with("/misses") ? 1 : 0;
    return 0;
  });
  EXPECT_TRUE(cache.get(key) && cache.claim(key).entry());
  EXPECT_EQ(opened, 0);
  EXPECT_FALSE(cache.get(numbered(1)));
  EXPECT_EQ(opened, 2);
  faults.heal();
}

TEST_F(Why, TheBookkeepingIsBoundedAndAFloodOfOneNameLeavesTheOthers) {
  compile(matmul({"-O2"}));
  const disk::Layout layout(dir, 0600);
  why::Journal journal(layout);
  const std::string record = detail::Access::data(key).record;
  entry::Head head;
  head.key_record = record;
  head.header.key = matmul({"-O2"}).digest();  // Its bucket, whatever the last bytes are.
  for (int number = 0; number < 100; ++number) {
    ++head.header.key.back();
    why::note_stored(layout, head);
  }
  const auto padded = [](int number) {
    return numbered(number).with("pad", std::string(999, 'x'));
  };
  for (int number = 0; number < 1500; ++number) {
    why::Cause cause;
    const Key missed = padded(number);
    journal.take({.kind = events::Event::Kind::miss, .key = &missed, .cause = &cause});
  }
  EXPECT_TRUE(has(open().why(matmul({"-O3"})), "flags: -O2 -> -O3"));
  EXPECT_LE(fs::file_size(why::history_path(layout)), 32768U * 72);
  EXPECT_LT(fs::file_size(why::misses_path(layout)) + fs::file_size(why::old_misses_path(layout)),
            520U << 10);
  EXPECT_EQ(why::read_journal(layout).back().key, padded(1499).digest());
}

TEST_F(Why, ProcessesThatMissAtOnceLoseNoRecordAndATornOneHidesNoOther) {
  (void)open().get(key);
  const disk::Layout layout(dir, 0600);
  fs::resize_file(why::misses_path(layout), fs::file_size(why::misses_path(layout)) - 5);
  const auto miss_from = [&](int first) {
    return [&, first] {
      Cache cache = open();
      for (int number = first; number < first + 200; ++number) (void)cache.get(numbered(number));
    };
  };
  Child one(miss_from(1000));
  Child two(miss_from(2000));
  ASSERT_TRUE(one.join() && two.join());
  EXPECT_EQ(why::read_journal(layout).size(), 400U);
}

TEST_F(Why, AKeyTooLargeToRecordIsComparedByItsEntry) {
  const auto large = [](int tile) {
    std::vector<Key::Field> fields{{"tile", tile}};
    for (int i = 0; i < 50; ++i) fields.push_back({std::to_string(i), std::string(900, 'x')});
    return Key("large", fields);
  };
  compile(large(1));
  compile(large(2));
  EXPECT_LT(fs::file_size(dir / "v1/misses"), 1000U);
  EXPECT_TRUE(has(open().why(large(2)), "tile: 1 -> 2"));
}

TEST_F(Why, GarbageInItsFilesCostsOnlyTheExplanation) {
  compile(matmul({"-O2"}));
  for (const char* name : {"v1/history", "v1/misses"}) {
    write_file(dir / name, std::string(3 << 20, '\xff'));
  }
  EXPECT_TRUE(has(open().why(matmul({"-O3"})), "it is new"));
  compile(matmul({"-O3"}));
  EXPECT_TRUE(has(open().why(matmul({"-Os"})), "flags: -O3 -> -Os"));
  EXPECT_TRUE(log.warnings().empty());
}

}  // namespace
}  // namespace hotstart::test
