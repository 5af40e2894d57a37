#include <atomic>
#include <thread>

#include "core/cache/fixture.hpp"

namespace hotstart::test {
namespace {

class Threads : public CacheTest {
 protected:
  template <class F>
  static void in_parallel(int count, F body) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
  }
};

TEST_F(Threads, ShareOneCompileEvenIfNoTierCanKeepItsResult) {
  Cache cache = open({.memory_size = 0, .readonly = true});
  in_parallel(6, [&](int) {
    const Entry entry = cache.get_or_compile(key, [&] {
      await([&] { return cache.stats().waits == 5; });
      return compiler()();
    });
    EXPECT_EQ(entry.text("out"), "code");
  });
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_EQ(cache.stats().hits, 5U);
}

TEST_F(Threads, CompileDifferentKeysAtOnce) {
  Cache cache = open();
  in_parallel(4, [&](int number) {
    cache.get_or_compile(numbered(number), [&] {
      compiles.arrive_and_await(4);
      return Files{};
    });
  });
  EXPECT_EQ(cache.stats().entries, 4U);
}

TEST_F(Threads, OneWaiterTriesAfterAFailure) {
  Cache cache = open();
  std::atomic<int> failures = 0;
  in_parallel(5, [&](int) {
    try {
      cache.get_or_compile(key, [&] {
        if (compiles.add() > 1) return Files{};
        await([&] { return cache.stats().waits == 4; });
        throw std::runtime_error("the compiler crashed");
      });
    } catch (const std::runtime_error&) {
      ++failures;
    }
  });
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_EQ(failures, 1);
}

TEST_F(Threads, AskingForAKeyInsideItsOwnCompileNamesTheCycle) {
  Cache cache = open();
  const Key outer("outer");
  const Key inner("inner");
  const std::string message = message_of<CycleError>([&] {
    cache.get_or_compile(outer, [&] {
      cache.get_or_compile(inner, [&] {
        open().get_or_compile(outer, compiler());  // Through another object, too.
        return Files{};
      });
      return Files{};
    });
  });
  const auto label = [](const Key& k) {
    return std::string(k.name()) + " (" + k.hex().substr(0, 12) + ")";
  };
  EXPECT_TRUE(has(message, label(outer) + " -> " + label(inner) + " -> " + label(outer)));
  EXPECT_TRUE(leftovers().empty());
}

TEST_F(Threads, AStartedCompileThatStartsItselfIsAnErrorAndNotAHang) {
  Cache cache = open();
  const auto future = cache.get_or_start(key, [&] {
    static_cast<void>(cache.get_or_start(key, compiler()));
    return Files{};
  });
  EXPECT_THROW(future.get(), CycleError);
}

TEST_F(Threads, LeasesNestAndMoveAcrossThreads) {
  Cache cache = open();
  Claim outer = cache.claim(key);
  in_parallel(1, [&](int) {
    cache.get_or_compile(numbered(1), compiler());
    outer.publish({{"out", "outer"}});
  });
  EXPECT_EQ(fetch(), "outer");
  EXPECT_TRUE(leftovers().empty());
}

TEST_F(Threads, AWaiterCanGiveUpOrRunOutOfTime) {
  struct Cancelled {};
  Cache cache = open();
  const Claim held = cache.claim(key);
  in_parallel(1, [&](int) {
    EXPECT_THROW((void)cache.claim(key, {.on_wait = [] { throw Cancelled(); }}), Cancelled);
    const Options impatient{.on_wait = [&] { faults.advance_clocks(45min); }};
    EXPECT_EQ(cache.get_or_compile(key, compiler(), impatient).text("out"), "code");
  });
  EXPECT_TRUE(log.mentions("max_wait has passed while another thread compiles kernel"));
}

TEST_F(Threads, GetOrStartReturnsAtOnceAndSharesOneCompile) {
  Cache cache = open();
  SharedCounter go;
  const auto slow = [&] {
    go.await();
    return compiler()();
  };
  const auto first = cache.get_or_start(key, slow);
  const auto second = cache.get_or_start(key, slow);
  EXPECT_EQ(second.wait_for(0s), std::future_status::timeout);
  go.add();
  EXPECT_EQ(first.get().text("out"), "code");
  EXPECT_EQ(second.get().text("out"), "code");
  EXPECT_EQ(cache.get_or_start(key, slow).wait_for(0s), std::future_status::ready);
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_EQ(cache.stats().misses, 1U);
}

TEST_F(Threads, AStartedCompileThatFailsIsTriedAgainAndTheCacheAwaitsIt) {
  {
    Cache cache = open();
    const auto failing = [](const fs::path&) -> Files { throw std::range_error("no"); };
    EXPECT_THROW(cache.get_or_start(key, failing).get(), std::range_error);
    (void)cache.get_or_start(key, compiler());
  }
  EXPECT_TRUE(open().get(key));
}

TEST_F(Threads, WithoutThreadsEverythingRunsInTheCaller) {
  faults.fail(os::Call::thread, EAGAIN);
  EXPECT_EQ(open().get_or_start(key, compiler()).get().text("out"), "code");
}

TEST_F(Threads, TheChildOfAForkDropsItsParentsCompiles) {
  Cache cache = open({.readonly = true});
  SharedCounter stage;
  const auto parents = cache.get_or_start(key, [&] {
    stage.arrive_and_await(2);
    return Files{{"out", "parent"}};
  });
  stage.await();
  Child child([&] {
    faults.fail(os::Call::thread, EAGAIN);  // Sanitizers allow none in such a child.
    EXPECT_EQ(cache.get_or_start(key, compiler("child")).get().text("out"), "child");
    cache = open();
  });
  EXPECT_TRUE(child.join());
  stage.add();
  EXPECT_EQ(parents.get().text("out"), "parent");
}

TEST_F(Threads, ReadWriteAndEvictAtOnceWithoutAWrongByte) {
  Cache cache = open({.max_entries = 8, .memory_size = 4000});
  in_parallel(4, [&](int thread) {
    for (int step = 0; step < 150; ++step) {
      const int number = (step * (thread + 3)) % 23;
      const std::string code(100 + number, static_cast<char>('a' + number));
      const Entry entry = cache.get_or_compile(numbered(number), compiler(code));
      EXPECT_EQ(entry.text("out"), code);
      if (step % 5 == 0) {
        EXPECT_EQ(read_file(entry.path("out")), code);
      }
      if (step % 37 == 0) cache.reject(numbered(number), "to stir things");
    }
  });
  const Stats stats = cache.stats();
  EXPECT_EQ(stats.hits + stats.misses, 600U);
  EXPECT_EQ(stats.errors, 0U);
  EXPECT_LE(stats.entries, 8U);
  EXPECT_TRUE(leftovers().empty());
}

}  // namespace
}  // namespace hotstart::test
