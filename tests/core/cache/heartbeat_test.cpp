#include "core/lease/heartbeat.hpp"

#include <deque>

#include "base/os/file.hpp"
#include "core/cache/fixture.hpp"

namespace hotstart::test {
namespace {

std::size_t thread_count() { return os::list_directory("/proc/self/task").size(); }

TEST(Heartbeat, BeatsThatAreStuckHoldUpNoOtherAndLeaveNoThread) {
  constexpr int kStuck = 5;
  const auto counters = std::make_shared<std::array<SharedCounter, 3>>();
  auto& [stuck, released, beats] = *counters;
  std::deque<lease::Heartbeat> heartbeats;
  for (int i = 0; i < kStuck; ++i) {
    heartbeats.emplace_back(1ms, [counters] {
      counters->at(0).add();
      counters->at(1).await();
    });
  }
  stuck.await(kStuck);
  heartbeats.emplace_back(1ms, [counters] { counters->at(2).add(); });
  beats.await(10);
  EXPECT_EQ(stuck.value(), kStuck) << "a heartbeat makes one call at a time";

  const std::size_t busy = thread_count();
  released.add();
  stuck.await(3 * kStuck);
  heartbeats.clear();
  await([&] { return thread_count() < busy - kStuck; });
}

}  // namespace
}  // namespace hotstart::test
