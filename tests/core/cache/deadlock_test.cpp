#include <unistd.h>

#include <deque>
#include <stdexcept>
#include <thread>

#include "core/cache/fixture.hpp"
#include "core/lease/process_tree.hpp"

namespace hotstart::test {
namespace {

// Only seeing the deadlock can end these waits, and one that is not seen fails its test.
class Deadlocks : public AnyFileSystem {
 protected:
  /// A second passes at each call, and `max_wait` and `lease` are out of reach.
  Options hurried() {
    return {.on_wait = [this] {
      faults.advance_clocks(1s);
      os::sleep_for(1ms);
      if (turns.add() > 100'000) throw std::runtime_error("the deadlock was not seen");
    }};
  }

  std::string build(int number, const std::function<void()>& inside = {}) {
    const auto compile = [&] {
      if (inside) inside();
      return compiler()();
    };
    Cache cache = open({.lease = 1000h, .max_wait = 1000h});
    return std::string(cache.get_or_compile(numbered(number), compile, hurried()).text("out"));
  }

  /// Compiles `number`, and needs the next of `size` keys once all are being compiled.
  void join_ring(int number, int size) {
    EXPECT_EQ(build(number,
                    [&] {
                      holding.arrive_and_await(size);
                      EXPECT_EQ(build((number + 1) % size), "code");
                    }),
              "code");
  }

  void build_in_a_child(int number) {
    EXPECT_TRUE(Child([&] { EXPECT_EQ(build(number), "code"); }).join());
  }

  void join_all() {
    for (Child& process : processes) EXPECT_TRUE(process.join());
  }

  SharedCounter holding;
  SharedCounter turns;
  std::deque<Child> processes;
};
INSTANTIATE_TEST_SUITE_P(On, Deadlocks, ::testing::Bool(), AnyFileSystem::name);

TEST_P(Deadlocks, ARingOfProcessesEnds) {
  for (int i = 0; i < 4; ++i) processes.emplace_back([&] { join_ring(i, 4); });
  join_all();
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Deadlocks, ARingOfThreadsEnds) {
  std::thread other([&] { join_ring(0, 2); });
  join_ring(1, 2);
  other.join();
}

TEST_P(Deadlocks, ARingOfThreadsAndProcessesEnds) {
  for (const int first : {0, 2}) {
    processes.emplace_back([&] {
      std::thread other([&] { join_ring(first, 4); });
      join_ring(first + 1, 4);
      other.join();
    });
  }
  join_all();
}

TEST_P(Deadlocks, ACompilesChildAndGrandchildCompileItsKeyThemselves) {
  build(0, [&] { build_in_a_child(0); });
  build(1, [&] { EXPECT_TRUE(Child([&] { build_in_a_child(1); }).join()); });
  EXPECT_EQ(compiles.value(), 4);
}

TEST_P(Deadlocks, ARingThroughTheChildrenOfCompilesEnds) {
  for (int i = 0; i < 2; ++i) {
    processes.emplace_back([&] {
      build(i, [&] {
        holding.arrive_and_await(2);
        build_in_a_child(1 - i);
      });
    });
  }
  join_all();
}

TEST_P(Deadlocks, AWorkerThatIsOlderThanTheCompileThatAwaitsItCompiles) {
  Child worker([&] {
    holding.await();
    build(0);
  });
  const std::uint64_t started = lease::ticks_since_boot();
  await([&] { return lease::ticks_since_boot() > started; });
  build(0, [&] {
    holding.add();
    EXPECT_TRUE(worker.join());
  });
  EXPECT_EQ(compiles.value(), 2);
}

TEST_P(Deadlocks, AChainThatIsNoRingIsWaitedOut) {
  processes.emplace_back([&] {
    build(0, [&] {
      holding.add();
      holding.await(4);
      turns.await(turns.value() + 300);
    });
  });
  for (int i = 1; i < 4; ++i) {
    holding.await(i);
    processes.emplace_back([&] {
      build(i, [&] {
        holding.add();
        build(i - 1);
      });
    });
  }
  join_all();
  EXPECT_EQ(compiles.value(), 4);
}

TEST(ProcessTree, CountsTheTimeOfAProcessAndOfThoseBelowIt) {
  SharedCounter spinning;
  Child middle([&] {
    EXPECT_TRUE(Child([&] {
                  EXPECT_EQ(lease::ancestors().at(0).pid, ::getppid());
                  while (spinning.value() == 0) continue;
                }).join());
  });
  await([&] { return lease::processor_time_of_tree(middle.pid()) >= 50ms; });
  spinning.add();
  EXPECT_TRUE(middle.join());
  EXPECT_FALSE(lease::processor_time_of_tree(-1));
}

}  // namespace
}  // namespace hotstart::test
