#include "remote/net_module.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/os/file.hpp"
#include "base/os/interceptor.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

using remote::NetModule;

/// A thread that has begun to load the module, and goes on when it is told to. Meanwhile the clock
/// moves only by `tick`, each time that it is read.
class PausedLoad final : public os::Interceptor {
 public:
  explicit PausedLoad(std::chrono::nanoseconds tick) : tick_(tick) {
    os::interceptor = this;
    loader_ = std::thread([] { EXPECT_NO_THROW(NetModule::get()); });
    await([&] { return begun_.load(); });
  }
  PausedLoad(const PausedLoad&) = delete;
  PausedLoad& operator=(const PausedLoad&) = delete;
  ~PausedLoad() override {
    resume();
    loader_.join();
    os::interceptor = nullptr;
  }

  static void resume() { resumed = true; }

 private:
  int before(os::Call /*call*/, std::string_view /*path*/) override {
    if (!begun_.exchange(true)) await([] { return resumed.load(); });
    return 0;
  }

  std::chrono::nanoseconds clock_offset() override {
    return (++readings_ * tick_) - std::chrono::steady_clock::now().time_since_epoch();
  }

  static inline std::atomic<bool> resumed{false};
  std::chrono::nanoseconds tick_;
  std::atomic<int> readings_{0};
  std::atomic<bool> begun_{false};
  std::thread loader_;
};

void use_module() {
  const settings::KeyBytes secret{1};
  const NetModule& module = NetModule::get();
  EXPECT_TRUE(module.verify(module.public_key(secret), "text", module.sign(secret, "text")));
}

// Each runs in a child, since a process loads the module only once.

#if __GLIBC_PREREQ(2, 36)
TEST(NetModuleLoad, AForkWaitsForItSoThatTheChildKeepsItsServers) {
  Child parent([] {
    const PausedLoad load(std::chrono::seconds(0));
    pthread_atfork(PausedLoad::resume, nullptr, nullptr);
    Child child([] {
      ASSERT_NE(os::read_file("/proc/self/maps")->find("libhotstart-net"), std::string::npos);
      use_module();
    });
    EXPECT_TRUE(child.join());
    use_module();
  });
  EXPECT_TRUE(parent.join());
}
#endif

TEST(NetModuleLoad, ThatIsStuckCostsOnlyTheChildrenTheirServers) {
  Child parent([] {
    {
      const PausedLoad load(std::chrono::seconds(1));
      Child child([] {
        EXPECT_THROW(NetModule::get(), Fault);
        EXPECT_TRUE(Child([] { EXPECT_THROW(NetModule::get(), Fault); }).join());
      });
      EXPECT_TRUE(child.join());
    }
    use_module();
    EXPECT_TRUE(Child(use_module).join());
  });
  EXPECT_TRUE(parent.join());
}

}  // namespace
}  // namespace hotstart::test
