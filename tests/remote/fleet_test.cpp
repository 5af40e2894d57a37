// Whole caches on real servers. A host is a process, or a Cache, with a disk tier of its own.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <list>
#include <thread>

#include "base/os/identity.hpp"
#include "hotstart/cache.hpp"
#include "remote/mock_server.hpp"
#include "remote/redis_cli.hpp"
#include "remote/relay.hpp"
#include "remote/server.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/log_capture.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {
namespace {

using namespace std::chrono_literals;

constexpr int kKeys = 200;

class Hosts : public ::testing::Test {
 protected:
  void use(const std::string& kind) {
    server = &Server::shared(kind);
    variables = server->environment();
    settings.remote = server->url();
  }

  [[nodiscard]] Cache new_host() const {
    Settings own = settings;
    own.dir = temp / os::random_name();
    return Cache(own);
  }

  /// Checks the result. `while_compiling` runs if this host is the one to compile.
  void build(Cache& host, int number = 0, const std::function<void()>& while_compiling = {},
             const Options& options = {}) {
    const std::string output = std::to_string(number) + padding;
    const auto compile = [&] {
      compiles.add();
      if (while_compiling) while_compiling();
      return Files{{"out", output}};
    };
    const Key key("kernel", {{"test", test_id}, {"number", number}});
    EXPECT_TRUE(host.get_or_compile(key, compile, options).text("out") == output) << number;
  }

  /// The compiles of a new host that needs the first `count` keys. Its uploads end by the return.
  int compiles_of_a_new_host(int count = 1) {
    const int before = compiles.value();
    Cache host = new_host();
    for (int number = 0; number < count; ++number) build(host, number);
    return compiles.value() - before;
  }

  TempDir temp;
  LogCapture log;
  const Server* server = nullptr;
  std::list<Variable> variables;
  Settings settings{.remote = "file://" + (temp / "share").native(), .lease = 60s, .timeout = 60s};
  const std::string test_id = os::random_name();
  std::string padding;
  SharedCounter compiles;
};

/// The parameter is `directory`, or a kind in servers.py.
class Fleet : public Hosts, public ::testing::WithParamInterface<std::string> {
 public:
  static std::string name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  static constexpr int kWaiters = 3;

  void SetUp() override {
    if (GetParam() != "directory") use(GetParam());
  }

  /// Returns once a host is in mid-compile, where it stays until `finish_holder`, and others wait.
  void start_holder_and_waiters() {
    holder.emplace([&] {
      Cache host = new_host();
      build(host, 0, [&] { steps.arrive_and_await(2); });
    });
    steps.await(1);
    for (int i = 0; i < kWaiters; ++i) {
      waiters.emplace_back([&] {
        Cache host = new_host();
        bool has_waited = false;
        build(host, 0, {}, {.on_wait = [&] {
                if (!std::exchange(has_waited, true)) waiting.add();
                ticks.add();
              }});
      });
    }
    waiting.await(kWaiters);
  }

  /// For long enough that each waiter asks the server.
  void let_waiters_poll() {
    const int enough = ticks.value() + (10 * kWaiters);
    await([&] { return ticks.value() >= enough || compiles.value() > 1; });
  }

  void finish_holder() {
    steps.add();
    EXPECT_TRUE(holder->join());
  }

  void join_waiters() {
    for (Child& waiter : waiters) EXPECT_TRUE(waiter.join());
  }

  SharedCounter steps;
  SharedCounter waiting;
  SharedCounter ticks;
  std::optional<Child> holder;
  std::list<Child> waiters;
};

TEST_P(Fleet, SixteenHostsCompileEachOf200KeysOnce) {
  constexpr int kHosts = 16;
  SharedCounter ready;
  std::list<Child> hosts;
  for (int rank = 0; rank < kHosts; ++rank) {
    hosts.emplace_back([&] {
      Cache host = new_host();
      ready.arrive_and_await(kHosts);
      // Four go in step from each of four starts.
      for (int i = 0; i < kKeys; ++i) build(host, (i + (rank % 4 * 50)) % kKeys);
      EXPECT_EQ(host.stats().errors, 0) << ::testing::PrintToString(log.warnings());
    });
  }
  for (Child& host : hosts) EXPECT_TRUE(host.join());
  EXPECT_EQ(compiles.value(), kKeys);
  EXPECT_EQ(compiles_of_a_new_host(kKeys), 0);
}

TEST_P(Fleet, HostsThatEachNeedTheKeyThatTheNextCompilesAllFinish) {
  SharedCounter compiling;
  std::list<Child> ring;
  for (int number = 0; number < 3; ++number) {
    ring.emplace_back([&] {
      Cache host = new_host();
      build(host, number, [&] {
        compiling.arrive_and_await(3);
        build(host, (number + 1) % 3);
      });
    });
  }
  for (Child& host : ring) EXPECT_TRUE(host.join());
}

TEST_P(Fleet, OneWaiterSucceedsAKilledHolder) {
  start_holder_and_waiters();
  holder->kill();
  join_waiters();
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_EQ(compiles_of_a_new_host(), 0);
}

TEST_P(Fleet, OneWaiterSucceedsAFrozenHolderWhoseLateResultDoesNoHarm) {
  settings.lease = 2s;
  start_holder_and_waiters();
  holder->suspend();
  join_waiters();
  holder->resume();
  finish_holder();
  EXPECT_EQ(compiles.value(), 2);
  EXPECT_EQ(compiles_of_a_new_host(), 0);
}

TEST_P(Fleet, AFlushInMidCompileCostsAtMostOneCompile) {
  start_holder_and_waiters();
  if (GetParam() == "redis") {
    ask_redis(server->port(), {"FLUSHALL"});
  } else {
    // At one stroke, as a waiter may be writing there.
    std::filesystem::path all =
        server != nullptr ? server->directory() / "data/bucket/cache" : temp / "share";
    std::filesystem::rename(all, (server != nullptr ? server->directory() : temp.path()) / test_id);
  }
  let_waiters_poll();
  finish_holder();
  join_waiters();
  EXPECT_LE(compiles.value(), 2);
  EXPECT_EQ(compiles_of_a_new_host(), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Fleet, ::testing::Values("directory", "redis", "minio"),
                         Fleet::name);

class FleetOnAServer : public Fleet {};

TEST_P(FleetOnAServer, ARestartInMidCompileCostsAtMostOneCompile) {
  start_holder_and_waiters();
  server->stop();
  let_waiters_poll();
  server->start();
  finish_holder();
  join_waiters();
  EXPECT_LE(compiles.value(), 2);
  EXPECT_EQ(compiles_of_a_new_host(), 0);
}

TEST_P(FleetOnAServer, AnUploadSitsOutARestart) {
  Cache host = new_host();
  build(host, 0, [&] { server->stop(); });
  os::sleep_for(1s);  // Longer than the retries of a cut connection.
  server->start();
  host = new_host();  // The first one's uploads end here.
  EXPECT_EQ(compiles_of_a_new_host(), 0);
}

TEST_P(FleetOnAServer, WaitersCompileForThemselvesIfTheServerStaysDown) {
  settings.timeout = 1s;
  start_holder_and_waiters();
  server->stop();
  join_waiters();
  finish_holder();
  server->start();
  EXPECT_EQ(compiles.value(), 1 + kWaiters);
}

TEST_P(FleetOnAServer, AConnectionCutInMidTransferCostsAtMostOneCompile) {
  padding = noise(3 << 20);
  Relay relay(server->port());
  const auto compiles_behind_a_cut = [&] {
    const int before = compiles.value();
    relay.cut_after(1 << 20);
    EXPECT_TRUE(Child([&] {
                  settings.remote = relay.reroute(server->url());
                  compiles_of_a_new_host();
                  EXPECT_EQ(log.warnings().size(), 1) << ::testing::PrintToString(log.warnings());
                }).join());
    return compiles.value() - before;
  };
  EXPECT_EQ(compiles_behind_a_cut(), 1);  // Its upload is cut.
  EXPECT_EQ(compiles_of_a_new_host(), 1);
  EXPECT_EQ(compiles_behind_a_cut(), 1);  // Its download is cut.
  EXPECT_EQ(compiles_of_a_new_host(), 0);

  // A single cut costs nothing.
  settings.remote = relay.reroute(server->url());
  relay.cut_after(1 << 20);
  const std::jthread mender([&, before = relay.connections()] {
    await([&] { return relay.connections() >= before + 2; });
    relay.mend();
  });
  EXPECT_EQ(compiles_of_a_new_host(), 0);
  EXPECT_EQ(log.warnings(), std::vector<std::string>());
}

INSTANTIATE_TEST_SUITE_P(Each, FleetOnAServer, ::testing::Values("redis", "minio"), Fleet::name);

class FailingRemote : public Hosts {
 protected:
  FailingRemote() { use("minio"); }  // For its credentials.

  void expect_one_warning(const std::string& url, std::string_view cause, int keys = 20) {
    LogCapture own_log;
    settings.remote = url;
    EXPECT_EQ(compiles_of_a_new_host(keys), keys) << url;
    const auto warnings = own_log.warnings();
    ASSERT_EQ(warnings.size(), 1) << url << ::testing::PrintToString(warnings);
    EXPECT_TRUE(has(warnings[0], cause));
  }

  static std::vector<std::string> urls_on(std::uint16_t port) {
    const std::string address = fmt::format("127.0.0.1:{}", port);
    return {"redis://" + address, "rediss://" + address, "http://" + address,
            "s3://bucket?endpoint=http://" + address};
  }
};

TEST_F(FailingRemote, OneThatIsDownCostsOneWarning) {
  const Server stopped("redis");
  stopped.stop();
  for (const std::string& url : urls_on(stopped.port())) expect_one_warning(url, "connect");
}

TEST_F(FailingRemote, OneThatDeniesAccessCostsOneWarning) {
  expect_one_warning(
      fmt::format("redis://:wrong@127.0.0.1:{}", Server::shared("redis_auth").port()), "password");
  const MockServer forbidding([](const auto&) { return MockServer::Reply{403}; });
  expect_one_warning(forbidding.url(), "403");
  const Variable secret("AWS_SECRET_ACCESS_KEY", "wrong");
  expect_one_warning(server->url(), "403");
}

TEST_F(FailingRemote, OneThatIsFullCostsOneWarning) {
  const Server redis("redis");
  ask_redis(redis.port(), {"CONFIG", "SET", "maxmemory", "1"});
  expect_one_warning(redis.url(), "OOM");
  const MockServer full([](const MockServer::Request& request) {
    return MockServer::Reply{request.method == "PUT" ? 507 : 404};
  });
  expect_one_warning(full.url(), "507");
}

// Each connection costs one timeout. A second is the trial that a slow machine may get to.
TEST_F(FailingRemote, OneThatNeverAnswersIsWaitedForOnce) {
  settings.timeout = 100ms;
  SharedCounter connections;
  const Listener silent([&](const os::Fd& socket) {
    connections.add();
    while (!receive_some(socket).empty()) continue;
  });
  for (const std::string& url : urls_on(silent.port())) {
    const int before = connections.value();
    expect_one_warning(url, "100 ms", kKeys);
    EXPECT_LE(connections.value() - before, 2) << url;
  }
}

}  // namespace
}  // namespace hotstart::test
