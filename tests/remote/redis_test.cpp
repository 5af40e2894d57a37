// What the contract suite leaves open about one Redis server.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>

#include "base/encoding/wire.hpp"
#include "hotstart/cache.hpp"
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
using Kind = Fault::Kind;
using Poll = lease::Lease::Poll;

class Redis : public ::testing::Test {
 protected:
  void TearDown() override {
    ask({"CONFIG", "SET", "maxmemory", "0", "maxmemory-policy", "noeviction"});
    ask({"FLUSHALL"});
  }

  std::string ask(const std::vector<std::string>& command) const {
    return ask_redis(server.port(), command);
  }
  [[nodiscard]] std::int64_t life() const { return std::stoll(ask({"PTTL", name})); }
  [[nodiscard]] std::string url_as(std::string_view login) const {
    return fmt::format("redis://{}@127.0.0.1:{}", login, server.port());
  }
  [[nodiscard]] std::unique_ptr<lease::Lease> request_lease() const {
    return store->leases()->request_lease(key);
  }

  const Server& server = Server::shared("redis");
  std::unique_ptr<remote::Store> store = open_store(server.url());
  const Key source{"kernel"};
  const Digest key = source.digest();
  const std::string name = "hotstart:v1:{" + source.hex() + "}";
  const std::string large = noise(6 << 20);
};

TEST_F(Redis, EachPrefixAndDatabaseIsACacheOfItsOwn) {
  const auto prefixed = open_store(server.url() + "?prefix=hotstart:team");
  const auto numbered = open_store(server.url() + "/3");
  store->put(key, "plain");
  prefixed->put(key, "prefixed");
  numbered->put(key, "numbered");
  ask({"SET", "hotstart:v1:{foreign}", "kept"});

  EXPECT_EQ(ask({"HGET", name, "first"}), "plain");
  EXPECT_EQ(ask({"HGET", "hotstart:team:v1:{" + source.hex() + "}", "first"}), "prefixed");
  EXPECT_EQ(ask({"-n", "3", "HGET", name, "first"}), "numbered");
  prefixed->put(fresh_key(), "another");
  EXPECT_EQ(store->list(), std::vector{key});

  const auto fault = fault_of([&] { open_store(server.url() + "/99")->put(key, "astray"); });
  EXPECT_TRUE(has(fault.what(), "out of range"));
  EXPECT_EQ(fetch(*store, key), "plain");
}

TEST_F(Redis, ParcelsOfSizesAroundAChunkComeBackAndLeaveOneKey) {
  constexpr std::size_t kChunk = (512 << 10) - 64;
  for (const std::size_t size : {kChunk - 1, kChunk, kChunk + 1, 9 * kChunk, 2 * kChunk, 0UL}) {
    store->put(key, large.substr(0, size));
    EXPECT_TRUE(fetch(*store, key) == large.substr(0, size)) << size;
    EXPECT_EQ(ask({"KEYS", "*"}), name);
    EXPECT_EQ(std::stoul(ask({"HLEN", name})), size == 0 ? 2 : 2 + ((size - 1) / kChunk));
  }
}

TEST_F(Redis, ATtlStartsAgainAtEachUseUnlessTheUrlIsReadOnly) {
  const auto expiring = open_store(server.url() + "?ttl=30d");
  auto reading = patient_options();
  reading.file_mode = 0;
  constexpr std::int64_t kHour = 3'600'000;
  for (const std::string& parcel : {std::string("small"), large}) {
    expiring->put(key, parcel);
    EXPECT_GT(life(), 719 * kHour);
    ask({"PEXPIRE", name, std::to_string(kHour)});
    fetch(*open_store(server.url() + "?ttl=30d", reading), key);
    EXPECT_LE(life(), kHour);
    fetch(*expiring, key);
    EXPECT_GT(life(), 719 * kHour);
    store->put(key, parcel);
    EXPECT_EQ(life(), -1);
  }
}

TEST_F(Redis, AUserWhoMayOnlyReadGetsHitsDespiteATtl) {
  ask({"ACL", "SETUSER", "reader", "on", ">word", "~hotstart:*", "+@read"});
  store->put(key, large);
  const auto reader = open_store(url_as("reader:word") + "?ttl=1d");
  EXPECT_TRUE(fetch(*reader, key) == large);
  EXPECT_EQ(reader->list(), std::vector{key});
  EXPECT_TRUE(has(fault_of([&] { reader->put(key, "new"); }).what(), "NOPERM"));
}

TEST_F(Redis, TheUserThatTheManualShowsMayDoAll) {
  ask({"ACL", "SETUSER", "hotstart", "on", ">word", "~hotstart:*", "&hotstart:*", "+@read",
       "+@write", "+@pubsub", "+eval", "+select", "+asking", "+cluster|slots", "-@dangerous",
       "+info"});
  store = open_store(url_as("hotstart:word") + "/1?ttl=1d");
  store->put(key, large);
  EXPECT_TRUE(fetch(*store, key) == large);
  store->remove(key);
  auto holder = request_lease();
  const auto waiter = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  ASSERT_NE(waiter->poll(), Poll::acquired);
  holder.reset();
  EXPECT_TRUE(waiter->await_news(2min));
}

TEST_F(Redis, AParcelThatIsReplacedInMidReadIsNeverMixed) {
  store->put(key, large);
  std::string read;
  const auto fault = fault_of([&] {
    store->get(key, [&](std::string_view bytes) {
      if (read.empty()) store->put(key, noise(large.size(), 2));
      read += bytes;
    });
  });
  EXPECT_EQ(fault.kind(), Kind::transient);
  EXPECT_TRUE(large.starts_with(read));
}

TEST_F(Redis, WhatIsNotAWholeParcelCostsOneCompile) {
  LogCapture log;
  int compiles = 0;
  const auto build = [&] {
    const TempDir host;
    Cache({.dir = host.path(), .remote = server.url(), .timeout = 60s}).get_or_compile(source, [&] {
      ++compiles;
      return Files{{"out", large.substr(0, 1 << 20)}};
    });
  };
  build();
  for (const char* damage :
       {"redis.call('SET', KEYS[1], 'text')", "redis.call('HDEL', KEYS[1], 'first')",
        "redis.call('HSET', KEYS[1], 'rest', 'nonsense')",
        "redis.call('HSET', KEYS[1], 'rest', 'other 18446744073709551615')"}) {
    compiles = 0;
    ask({"EVAL", damage, "1", name});
    build();
    build();
    EXPECT_EQ(compiles, 1) << damage;
  }
}

TEST_F(Redis, AnUploadThatIsCutExpires) {
  Relay relay(server.port());
  relay.cut_after(2 << 20);
  fault_of([&] { open_store(relay.reroute(server.url()))->put(key, large); });
  const std::string left = ask({"KEYS", "*"});
  EXPECT_TRUE(left.starts_with(name + ":upload:")) << left;
  EXPECT_GT(std::stoll(ask({"PTTL", left})), 0);
}

TEST_F(Redis, AFullServerRefusesWritesKeepsNoPartAndIsStillRead) {
  store->put(key, "kept");
  for (const char* room : {"5mb", "1"}) {
    ask({"CONFIG", "SET", "maxmemory", room});
    const auto fault = fault_of([&] { store->put(key, large); });
    EXPECT_EQ(fault.kind(), Kind::refused);
    EXPECT_TRUE(has(fault.what(), "maxmemory-policy"));
  }
  EXPECT_EQ(fault_of([&] { store->put(fresh_key(), "small"); }).kind(), Kind::refused);
  EXPECT_EQ(ask({"KEYS", "*"}), name);
  EXPECT_EQ(fetch(*store, key), "kept");
}

TEST_F(Redis, AnEntryThatWouldEvictAllOthersIsNotSent) {
  ask({"CONFIG", "SET", "maxmemory", "32mb", "maxmemory-policy", "allkeys-lru"});
  for (int i = 0; i < 200; ++i) store->put(fresh_key(), "small");
  const TempDir host;
  LogCapture log;
  for (int run = 0; run < 2; ++run) {
    Cache({.dir = host.path(), .remote = server.url(), .timeout = 60s}).get_or_compile(source, [] {
      return Files{{"out", noise(48 << 20)}};
    });
  }
  EXPECT_EQ(ask({"DBSIZE"}), "200");
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(has(log.warnings()[0], "is not sent"));
  store->put(key, large);
}

TEST_F(Redis, WithoutInfoAnUploadEndsOnceItEvictsMuch) {
  ask({"ACL", "SETUSER", "blind", "on", ">word", "~*", "+@all", "-info"});
  ask({"CONFIG", "SET", "maxmemory", "48mb", "maxmemory-policy", "allkeys-lru"});
  for (int i = 0; i < 200; ++i) store->put(fresh_key(), large.substr(0, 200'000));
  const auto fault = fault_of([&] { open_store(url_as("blind:word"))->put(key, noise(64 << 20)); });
  EXPECT_EQ(fault.kind(), Kind::too_large);
  EXPECT_GT(std::stoi(ask({"DBSIZE"})), 100);
}

TEST_F(Redis, AParcelThatIsEvictedDuringItsUploadNeverAppears) {
  ask({"ACL", "SETUSER", "blind", "on", ">word", "~*", "+@all", "-info"});
  store = open_store(url_as("blind:word"));
  ask({"CONFIG", "SET", "maxmemory", "8mb", "maxmemory-policy", "allkeys-lru"});
  EXPECT_EQ(fault_of([&] { store->put(key, large + large); }).kind(), Kind::too_large);
  EXPECT_EQ(ask({"DBSIZE"}), "0");
}

TEST_F(Redis, KeptConnectionsOutliveARestartOfTheServer) {
  store->put(key, "lost");
  server.stop();
  server.start();
  EXPECT_FALSE(store->contains(key));
}

TEST_F(Redis, AWaiterIsWokenAndKeepsItsConnection) {
  const Relay relay(server.port());
  const auto relayed = open_store(relay.reroute(server.url()));
  for (int round = 0; round < 3; ++round) {
    auto holder = request_lease();
    const auto waiter = relayed->leases()->request_lease(key);
    ASSERT_EQ(holder->poll(), Poll::acquired);
    ASSERT_NE(waiter->poll(), Poll::acquired);
    EXPECT_FALSE(waiter->await_news(1ms));
    holder.reset();
    EXPECT_TRUE(waiter->await_news(2min));
    EXPECT_EQ(waiter->poll(), Poll::changed_hands);
  }
  EXPECT_EQ(fetch(*relayed, key), std::nullopt);
  EXPECT_EQ(relay.connections(), 2);
}

TEST_F(Redis, AWaiterSubscribesAgainAfterLosingItsSubscription) {
  auto holder = request_lease();
  const auto waiter = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  ASSERT_NE(waiter->poll(), Poll::acquired);
  EXPECT_EQ(ask({"CLIENT", "KILL", "TYPE", "pubsub"}), "1");
  EXPECT_FALSE(waiter->await_news(1ms));
  EXPECT_EQ(waiter->poll(), Poll::busy);
  holder.reset();
  EXPECT_TRUE(waiter->await_news(2min));
}

TEST_F(Redis, ItListsWhoHoldsWhichLease) {
  store->put(fresh_key(), "not a lease");
  const auto holder = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  const auto held = store->leases()->holdings().value_or(std::vector<lease::Holding>());
  ASSERT_EQ(held.size(), 1);
  EXPECT_EQ(held[0].key, key);
  EXPECT_TRUE(has(held[0].record, std::to_string(getpid())));
}

TEST_F(Redis, LeasesWorkForAUserWithoutChannels) {
  ask({"ACL", "SETUSER", "deaf", "on", ">word", "~*", "+@all", "resetchannels"});
  store = open_store(url_as("deaf:word"));
  auto holder = request_lease();
  const auto waiter = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  ASSERT_NE(waiter->poll(), Poll::acquired);
  holder.reset();
  EXPECT_FALSE(waiter->await_news(1ms));
  EXPECT_EQ(waiter->poll(), Poll::acquired);
}

TEST_F(Redis, AHolderPutsBackALeaseThatTheServerDroppedUnlessAnotherHasIt) {
  auto options = patient_options();
  options.lease = 1s;
  store = open_store(server.url(), options);
  const std::string lease = name + ":lease";
  auto holder = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  const auto await_lease = [&] { await([&] { return ask({"EXISTS", lease}) == "1"; }); };
  ask({"FLUSHALL"});
  await_lease();
  server.stop();
  server.start();
  await_lease();

  ask({"SET", lease, "another's", "EX", "3600"});
  ask({"CONFIG", "RESETSTAT"});
  await([&] { return has(ask({"INFO", "commandstats"}), "cmdstat_eval:"); });
  holder.reset();
  EXPECT_EQ(ask({"GET", lease}), "another's");
}

TEST_F(Redis, NothingThatWouldNeverExpireOrWhoseHolderIsDeadBlocksALease) {
  ask({"SET", name + ":lease", "for ever"});
  EXPECT_EQ(request_lease()->poll(), Poll::acquired);
  ask({"RPUSH", name + ":lease", "a list"});
  EXPECT_EQ(request_lease()->poll(), Poll::acquired);
  EXPECT_TRUE(Child([&] { EXPECT_EQ(request_lease().release()->poll(), Poll::acquired); }).join());
  EXPECT_EQ(request_lease()->poll(), Poll::acquired);
}

TEST(RedisLogin, AWrongOrMissingPasswordIsRefusedAndNeverShown) {
  const Server& server = Server::shared("redis_auth");
  const auto contains_as = [&](std::string_view login) {
    open_store(fmt::format("redis://{}127.0.0.1:{}", login, server.port()))->contains(fresh_key());
  };
  contains_as(":default-word@");
  contains_as("default-word@");
  for (const std::string_view login : {":hunter2@", "user:hunter2@", "hunter2@", ""}) {
    const auto fault = fault_of([&] { contains_as(login); });
    EXPECT_EQ(fault.kind(), Kind::refused);
    EXPECT_TRUE(has(fault.what(), "password"));
    EXPECT_FALSE(has(fault.what(), "hunter2"));
  }
}

TEST(RedisTls, ACertificateMustBeTrustedAndHaveTheHostsName) {
  const Server& server = Server::shared("redis_tls");
  const auto refusal = [&](std::string_view host) {
    const std::string url = fmt::format("rediss://{}:{}", host, server.port());
    const auto fault = fault_of([&] { open_store(url)->contains(fresh_key()); });
    EXPECT_EQ(fault.kind(), Kind::refused);
    return std::string(fault.what());
  };
  EXPECT_TRUE(has(refusal("127.0.0.1"), "certificate"));
  const auto trust = server.environment();
  EXPECT_TRUE(has(refusal("localhost"), "target host name 'localhost'"));
}

/// Gives one answer to all that it is sent, and then, if it is not empty, `endless` over and over.
class FalseRedis {
 public:
  explicit FalseRedis(std::string answer, std::string_view endless = {})
      : listener_([this, answer = std::move(answer), endless](const os::Fd& socket) {
          std::string block;
          while (!endless.empty() && block.size() < 64 << 10) block += endless;
          while (!receive_some(socket).empty()) {
            ++turns;
            send_all(socket, answer);
            while (!block.empty() && send_all(socket, block)) sent += std::ssize(block);
          }
        }) {}

  [[nodiscard]] std::string url(std::string_view login = {}) const {
    return fmt::format("redis://{}127.0.0.1:{}", login, listener_.port());
  }

  std::atomic<int> turns = 0;
  std::atomic<std::int64_t> sent = 0;

 private:
  Listener listener_;
};

TEST(RedisProtocol, ASmallParcelTakesOneRoundTripEitherWay) {
  const FalseRedis reading("*2\r\n$0\r\n\r\n$5\r\nsmall\r\n:1\r\n");
  EXPECT_EQ(fetch(*open_store(reading.url() + "?ttl=1d"), fresh_key()), "small");
  EXPECT_EQ(reading.turns, 1);
  const FalseRedis writing("$-1\r\n");
  open_store(writing.url() + "?ttl=1d")->put(fresh_key(), "small");
  EXPECT_EQ(writing.turns, 1);
}

TEST(RedisProtocol, NonsenseIsRefusedAfterABoundedAmountOfIt) {
  const auto answers = std::to_array<std::pair<const char*, const char*>>({
      {"HTTP/1.1 400 Bad Request\r\n", ""},
      {"\r\n", ""},
      {"\n", ""},
      {"+", "no end"},
      {"$99999999999\r\n", "x"},
      {"$99999999999999999999\r\n", "x"},
      {"$1\r\nlonger\r\n", ""},
      {"*99999999999\r\n", ":1\r\n"},
      {"", "*1\r\n"},
      {"-MOVED 1 evil/path:80\r\n", ""},
      {"-ASK\r\n", ""},
      {"-ERR \x1b[2J\r\n", ""},
  });
  for (const auto& [start, endless] : answers) {
    const FalseRedis server(start, endless);
    const auto store = open_store(server.url());
    for (const Fault& fault : {fault_of([&] { store->contains(fresh_key()); }),
                               fault_of([&] { fetch(*store, fresh_key()); }), fault_of([&] {
                                 store->leases()->request_lease(fresh_key())->poll();
                               })}) {
      EXPECT_EQ(fault.kind(), Kind::refused) << start << fault.what();
      EXPECT_FALSE(has(fault.what(), "\x1b"));
    }
    EXPECT_LT(server.sent, 64 << 20) << start;
  }
}

TEST(RedisProtocol, AnImpossibleSizeIsRefusedBeforeAnyOfIt) {
  const std::string huge = "1152921504606846976\r\n";
  for (const std::string& answer :
       {"*2\r\n$" + huge, "*2\r\n*" + huge, "*2\r\n$0\r\n\r\n$" + huge, "*" + huge, "$" + huge}) {
    const FalseRedis server(answer);
    const auto store = open_store(server.url());
    EXPECT_EQ(fault_of([&] { fetch(*store, fresh_key()); }).kind(), Kind::refused) << answer;
    EXPECT_EQ(fault_of([&] { store->contains(fresh_key()); }).kind(), Kind::refused) << answer;
  }
}

TEST(RedisProtocol, AServerThatEchoesThePasswordIsNotQuoted) {
  const FalseRedis server("-ERR what is hunter2\r\n");
  const auto fault = fault_of([&] { open_store(server.url(":hunter2@"))->contains(fresh_key()); });
  EXPECT_FALSE(has(fault.what(), "hunter2"));
}

TEST(RedisProtocol, AServerThatIsLoadingIsWorthAnotherTry) {
  const FalseRedis server("-LOADING Redis is loading the dataset in memory\r\n");
  EXPECT_EQ(fault_of([&] { open_store(server.url())->contains(fresh_key()); }).kind(),
            Kind::transient);
}

}  // namespace
}  // namespace hotstart::test
