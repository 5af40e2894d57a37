#include <stdexcept>

#include "core/chain/fixture.hpp"
#include "remote/store.hpp"

namespace hotstart::test {
namespace {

class UnsentEntry : public ChainTest {
 protected:
  /// One more run on the same host.
  void run() { open({.tiers = {tier}}).get_or_compile(key, compiler()); }
  [[nodiscard]] bool has_arrived() const { return !tier->at(key.digest()).empty(); }
  void refuse_uploads() {
    tier->before_put = [] { throw std::runtime_error("403"); };
  }
};

TEST_F(UnsentEntry, ThatWasRefusedIsSentByTheFirstRunThatMay) {
  refuse_uploads();
  run();
  EXPECT_EQ(log.warnings().size(), 1U);
  run();
  EXPECT_FALSE(has_arrived());
  tier->before_put = {};
  faults.advance_clocks(5min);
  run();
  EXPECT_TRUE(has_arrived());
  const int asked = tier->gets.value();
  run();
  EXPECT_EQ(tier->gets.value(), asked);
  EXPECT_EQ(compiles.value(), 1);
  EXPECT_TRUE(files_below(dir / "v1/unsent").empty());
}

TEST_F(UnsentEntry, IsLeftToItsProcessUntilThatIsKilled) {
  Child stuck([&] {
    tier->before_put = [] { SharedCounter().await(); };
    run();
  });
  tier->puts.await();
  run();
  EXPECT_FALSE(has_arrived());
  stuck.kill();
  run();
  EXPECT_TRUE(has_arrived());
}

TEST_F(UnsentEntry, DoesNotReplaceWhatTheRemoteHasByThen) {
  refuse_uploads();
  run();
  tier->before_put = {};
  open({.dir = temp / "other", .tiers = {tier}}).put(key, {{"out", "newer"}});
  run();
  EXPECT_EQ(build(), "newer");
}

TEST_F(UnsentEntry, ThatIsTooLargeIsNotTriedAgain) {
  tier->before_put = [] { throw Fault(Fault::Kind::too_large, "413"); };
  run();
  run();
  EXPECT_EQ(tier->puts.value(), 1);
}

TEST_F(UnsentEntry, ThatFailsSlowlyDoesNotHoldUpEveryRun) {
  tier->before_put = [&] {
    faults.advance_clocks(2s);
    throw std::runtime_error("no answer");
  };
  for (int i = 0; i < 4; ++i) run();
  EXPECT_EQ(tier->puts.value(), 2);
  faults.advance_clocks(5min);
  run();
  EXPECT_EQ(tier->puts.value(), 3);
}

}  // namespace
}  // namespace hotstart::test
