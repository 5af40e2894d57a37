#include <deque>

#include "base/os/file.hpp"
#include "core/cache/fixture.hpp"
#include "core/disk/lease_files.hpp"
#include "core/lease/record.hpp"
#include "remote/remote.hpp"

namespace hotstart::test {
namespace {

class Leases : public AnyFileSystem {
 protected:
  /// A process that holds the lease until `release`, and then publishes "holder".
  Child& start_holder(const Settings& settings = {}) {
    Child& holder = processes.emplace_back([&] {
      open(settings).get_or_compile(key, [&] {
        holding.add();
        release.await();
        return Files{{"out", "holder"}};
      });
    });
    holding.await();
    return holder;
  }

  /// Counts this process in `waiting`, once, when it has to wait.
  Options announcing() {
    return {.on_wait = [this, announced = false]() mutable {
      if (!std::exchange(announced, true)) waiting.add();
    }};
  }

  bool join_from(std::size_t first) {
    bool all = true;
    for (std::size_t i = first; i < processes.size(); ++i) all = processes[i].join() && all;
    return all;
  }

  [[nodiscard]] fs::path lease_file() const { return dir / "v1/leases" / (key.hex() + ".0"); }

  SharedCounter holding;
  SharedCounter release;
  SharedCounter waiting;
  std::deque<Child> processes;
};
INSTANTIATE_TEST_SUITE_P(On, Leases, ::testing::Bool(), AnyFileSystem::name);

TEST_P(Leases, SixteenColdProcessesCompileOnce) {
  for (int i = 0; i < 16; ++i) {
    processes.emplace_back([&] {
      const auto compile = [&] {
        waiting.await(15);
        return compiler()();
      };
      EXPECT_EQ(open().get_or_compile(key, compile, announcing()).text("out"), "code");
    });
  }
  EXPECT_TRUE(join_from(0));
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Leases, ProcessesRacingOverManyKeysCompileEachOnce) {
  for (int i = 0; i < 4; ++i) {
    processes.emplace_back([&] {
      Cache cache = open();
      holding.arrive_and_await(4);
      for (int number = 0; number < 100; ++number)
        cache.get_or_compile(numbered(number), compiler());
    });
  }
  EXPECT_TRUE(join_from(0));
  EXPECT_EQ(compiles.value(), 100);
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Leases, EachReaderSeesOneWritersWholeSet) {
  for (int writer = 0; writer < 8; ++writer) {
    processes.emplace_back([&] {
      Cache cache = open({.memory_size = 0});
      const std::string mark(1000 + writer, static_cast<char>('a' + writer));
      holding.arrive_and_await(8);
      for (int round = 0; round < 10; ++round) {
        cache.put(key, {{"a", mark}, {"b", mark}, {"c", mark}});
        const Entry seen = cache.get(key).value();
        EXPECT_EQ(seen.text("a"), seen.text("b"));
        EXPECT_EQ(read_file(seen.path("c")), seen.text("a"));
      }
    });
  }
  EXPECT_TRUE(join_from(0));
}

TEST_P(Leases, AfterAFailedCompileExactlyOneLaterOneRuns) {
  SharedCounter failures;
  for (int i = 0; i < 16; ++i) {
    processes.emplace_back([&] {
      const auto compile = [&](const fs::path& scratch) {
        const bool first = compiles.add() == 1;
        const File output(write_file(scratch / "out", first ? "" : "code"));
        waiting.await(15);
        if (first) throw std::range_error("the compiler crashed");
        return Files{{"out", output}};
      };
      try {
        EXPECT_EQ(open().get_or_compile(key, compile, announcing()).text("out"), "code");
      } catch (const std::range_error&) {
        failures.add();
      }
    });
  }
  EXPECT_TRUE(join_from(0));
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_EQ(failures.value(), 1);
}

TEST_P(Leases, WhenTheHolderIsKilledOneWaiterTakesOverAtOnce) {
  Child& holder = start_holder();
  for (int i = 0; i < 3; ++i) {
    processes.emplace_back([&] {
      // So long that only seeing the death can end the wait.
      EXPECT_EQ(open({.lease = 24h}).get_or_compile(key, compiler(), announcing()).text("out"),
                "code");
    });
  }
  waiting.await(3);
  holder.kill();
  EXPECT_TRUE(join_from(1));
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Leases, WaitersKeepWaitingForALiveCompileAndSayForWhom) {
  const Child& holder = start_holder({.lease = 30ms});
  std::string last_record;
  int beats = 0;
  // Each beat is worth half a lease on this process's clock.
  const Options options{.on_wait = [&] {
    const auto record = os::read_file(lease_file());
    if (!record || *record == std::exchange(last_record, *record)) return;
    faults.advance_clocks(15min);
    if (++beats == 12) release.add();
  }};
  Cache cache = open({.lease = 31min, .max_wait = 24h});
  EXPECT_EQ(cache.get_or_compile(key, compiler(), options).text("out"), "holder");
  ASSERT_FALSE(log.warnings().empty());
  EXPECT_TRUE(
      has(log.warnings()[0], "waiting for process " + std::to_string(holder.pid()) + " on "));
  EXPECT_EQ(cache.stats().waits, 1U);
}

TEST_P(Leases, OneWaiterTakesOverFromASuspendedHolderWhoseLatePublishDoesNoHarm) {
  Child& holder = start_holder();
  holder.suspend();
  SharedCounter passed_over;
  for (int i = 0; i < 3; ++i) {
    processes.emplace_back([&] {
      // Time flies only while the suspended process is the holder.
      bool flown = false;
      const Options options{.on_wait = [&] {
        if (std::exchange(flown, true)) return;
        passed_over.arrive_and_await(3);
        faults.advance_clocks(2h);
      }};
      Cache cache = open({.lease = 1h, .max_wait = 24h});
      EXPECT_EQ(cache.get_or_compile(key, compiler(), options).text("out"), "code");
    });
  }
  EXPECT_TRUE(join_from(1));
  EXPECT_EQ(compiles.value(), 1);
  holder.resume();
  release.add();
  EXPECT_TRUE(holder.join());
  EXPECT_EQ(fetch(), "holder");
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Leases, AHolderThatWasTakenOverFromDoesNotFreeItsSuccessorsLease) {
  Child failing([&] {
    const Claim turn = open().claim(key);
    holding.add();
    release.await();
  });
  holding.await();
  failing.suspend();
  Claim successor = open().claim(key, {.on_wait = [&] { faults.advance_clocks(10s); }});
  failing.resume();
  release.add();
  ASSERT_TRUE(failing.join());

  Child newcomer([&] {
    EXPECT_EQ(open({.lease = 24h}).get_or_compile(key, compiler(), announcing()).text("out"),
              "successor");
  });
  await([&] { return waiting.value() + compiles.value() > 0; });
  successor.publish({{"out", "successor"}});
  EXPECT_TRUE(newcomer.join());
  EXPECT_TRUE(leftovers().empty());
}

TEST_P(Leases, NoReaderOfAWarmKeyWaitsForItsLease) {
  start_holder();
  open().put(key, {{"out", "warm"}});
  for (int i = 0; i < 64; ++i) {
    processes.emplace_back([&] {
      const Options options{.on_wait = [] { throw std::logic_error("a reader waited"); }};
      EXPECT_EQ(open().get_or_compile(key, compiler(), options).text("out"), "warm");
    });
  }
  EXPECT_TRUE(join_from(1));
}

TEST_P(Leases, CompilesThatMeetAtABarrierBothFinish) {
  for (const std::chrono::milliseconds max_wait : {0ms, 20ms}) {
    const Key collective("collective", {{"max_wait", max_wait.count()}});
    SharedCounter barrier;
    processes.clear();
    for (int rank = 0; rank < 2; ++rank) {
      processes.emplace_back([&] {
        const auto compile = [&] {
          barrier.arrive_and_await(2);
          return Files{{"out", "code"}};
        };
        EXPECT_EQ(open().get_or_compile(collective, compile, {.max_wait = max_wait}).text("out"),
                  "code");
      });
    }
    EXPECT_TRUE(join_from(0));
  }
}

TEST_P(Leases, TheChildOfAForkDoesNotFreeTheLease) {
  std::optional<Claim> turn = open().claim(key);
  const fs::path scratch = turn->scratch();
  EXPECT_TRUE(Child([&] { turn.reset(); }).join());
  EXPECT_TRUE(fs::exists(scratch));

  Child waiter([&] {
    EXPECT_EQ(open().get_or_compile(key, compiler(), announcing()).text("out"), "parent");
  });
  await([&] { return waiting.value() + compiles.value() > 0; });
  turn->publish({{"out", "parent"}});
  EXPECT_TRUE(waiter.join());
}

TEST_P(Leases, TheChildOfAForkDoesNotKeepTheLeaseAfterItsParentDies) {
  SharedCounter orphan_done;
  Child parent([&] {
    const Claim turn = open().claim(key);
    const Child orphan([&] {
      holding.add();
      release.await();
      orphan_done.add();
    });
    release.await();
  });
  holding.await();
  parent.kill();
  const Options options{.on_wait = [] { throw std::logic_error("the lease is still held"); }};
  EXPECT_NO_THROW(open().get_or_compile(key, compiler(), options));
  release.add();
  orphan_done.await();
}

TEST_P(Leases, WorkWhereTheFileSystemHasNoLocks) {
  faults.fail(os::Call::lock, ENOLCK);
  start_holder();
  const Options options{.on_wait = [&] { release.add(); }};
  EXPECT_EQ(open().get_or_compile(key, compiler(), options).text("out"), "holder");
  EXPECT_TRUE(log.warnings().empty());
}

TEST_P(Leases, ALeaseFromAnotherHostOrInPiecesEndsAfterItsSilence) {
  const lease::HolderRecord remote{1, 1, 5s, 1, "another-boot/1", "node17"};
  for (const std::string& record : {remote.encode(), std::string("hotstart-lea"), std::string()}) {
    write_file(lease_file(), record);
    int seconds = 0;
    const Options options{.on_wait = [&] {
      faults.advance_clocks(10min);
      seconds += 600;
    }};
    EXPECT_FALSE(open({.lease = 55min}).claim(key, options).entry());
    EXPECT_EQ(seconds, GetParam() ? 3600 : 0);
    EXPECT_TRUE(leftovers().empty());
  }
}

TEST(LeaseRecord, ParsesBackAndKnowsOnlyOfDeathsOnThisMachine) {
  Child gone([] {});
  auto record = lease::HolderRecord::for_this_process(5s);
  record.needs = {7, 4'000'000'000};
  EXPECT_EQ(lease::HolderRecord::parse(record.encode() + "8 9\n").value().needs, record.needs);
  EXPECT_EQ(lease::HolderRecord::parse(record.encode()).value().encode(), record.encode());
  EXPECT_FALSE(record.known_dead());
  record.pid = gone.pid();
  ASSERT_TRUE(gone.join());
  EXPECT_TRUE(record.known_dead());
  record.pid_namespace = "another-boot/1";
  EXPECT_FALSE(record.known_dead());
}

using LockedLeases = CacheTest;

TEST_F(LockedLeases, TheFileOfAHolderThatHasJustBeenSucceededIsNotTaken) {
  const disk::Layout layout(dir, 0600);
  const std::string name = layout.leases() + key.hex();
  write_file(name + ".0", "");
  os::LockFile successor;
  faults.set_rule([&](os::Call call, std::string_view) {
    if (call == os::Call::lock && !fs::exists(name + ".1")) {
      successor = os::LockFile([&] { return os::create_exclusive(name + ".1", 0600); });
      EXPECT_TRUE(successor.try_lock());
    }
    return 0;
  });
  EXPECT_NE(disk::LeaseFiles(layout, 1min).request_lease(key.digest())->poll(),
            lease::Lease::Poll::acquired);
}

using RemoteLeases = CacheTest;

TEST_F(RemoteLeases, EachNewFailureStartsWithTheShortestPause) {
  const auto config = settings::load_config({.remote = "file://" + (temp / "share").native()});
  const auto share = std::make_shared<remote::Remote>(
      config.remotes.at(0),
      remote::Context{.trust = {}, .store = {1s, 30s, 0600}, .largest_entry = 0, .place = {}});
  for (int outage = 0; outage < 4; ++outage) {
    faults.fail(os::Call::create, EIO, "leases");
    EXPECT_THROW(share->request_lease(key.digest())->poll(), Fault);
    faults.heal();
    EXPECT_THROW(share->request_lease(key.digest()), Fault);
    faults.advance_clocks(remote::Breaker::kFirstPause);
    EXPECT_EQ(share->request_lease(key.digest())->poll(), lease::Lease::Poll::acquired);
  }
}

}  // namespace
}  // namespace hotstart::test
