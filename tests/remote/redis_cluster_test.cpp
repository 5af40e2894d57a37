#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>
#include <thread>

#include "base/encoding/wire.hpp"
#include "remote/redis_cli.hpp"
#include "remote/server.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"

namespace hotstart::test {
namespace {

class RedisCluster : public ::testing::Test {
 protected:
  struct Node {
    std::string id;
    std::uint16_t port = 0;
  };

  RedisCluster() {
    std::istringstream lines(ask_redis(server.port(), {"CLUSTER", "NODES"}));
    for (std::string line; std::getline(lines, line);) {
      const auto port = static_cast<std::uint16_t>(std::stoi(line.substr(line.find(':') + 1)));
      nodes.push_back({line.substr(0, line.find(' ')), port});
    }
    // The URL's own comes first.
    std::ranges::partition(nodes, [&](const Node& node) { return node.port == server.port(); });
  }

  static std::string ask(const Node& node, const std::vector<std::string>& command) {
    return ask_redis(node.port, command);
  }

  /// Sets `key` and `slot` to those of a new parcel on `node`.
  void put_on(const Node& node, const std::string& parcel) {
    do {
      key = fresh_key();
      slot = ask(node, {"CLUSTER", "KEYSLOT", wire::hex(wire::bytes_of(key))});
      store->put(key, "placed");
    } while (
        !has(ask(node, {"CLUSTER", "GETKEYSINSLOT", slot, "9"}), wire::hex(wire::bytes_of(key))));
    store->put(key, parcel);
  }

  void begin_migration(const Node& from, const Node& to) const {
    ask(to, {"CLUSTER", "SETSLOT", slot, "IMPORTING", from.id});
    ask(from, {"CLUSTER", "SETSLOT", slot, "MIGRATING", to.id});
  }

  void move_keys(const Node& from, const Node& to) const {
    std::istringstream names(ask(from, {"CLUSTER", "GETKEYSINSLOT", slot, "99"}));
    for (std::string name; std::getline(names, name);) {
      ask(from, {"MIGRATE", "127.0.0.1", std::to_string(to.port), name, "0", "60000"});
    }
  }

  void assign_slot(const Node& owner, std::initializer_list<Node> told) const {
    for (const Node& node : told) ask(node, {"CLUSTER", "SETSLOT", slot, "NODE", owner.id});
  }

  const Server& server = Server::shared("redis_cluster");
  std::unique_ptr<remote::Store> store = open_store(server.url());
  std::vector<Node> nodes;
  Digest key{};
  std::string slot;
  const std::string large = noise(6 << 20);
};

TEST_F(RedisCluster, OneRedirectionTeachesAllSlotsAndAListingCoversAllMasters) {
  ASSERT_EQ(nodes.size(), 3);
  for (const Node& node : nodes) {
    ask(node, {"FLUSHALL"});
    ask(node, {"CONFIG", "RESETSTAT"});
  }
  std::vector<Digest> keys(100);
  std::ranges::generate(keys, fresh_key);
  for (const Digest& each : keys) store->put(each, "parcel");

  EXPECT_TRUE(has(ask(nodes[0], {"INFO", "errorstats"}) + '\r', "MOVED:count=1\r"));
  for (const Node& node : {nodes[1], nodes[2]}) {
    EXPECT_FALSE(has(ask(node, {"INFO", "errorstats"}), "MOVED"));
    EXPECT_NE(ask(node, {"DBSIZE"}), "0");
  }
  std::ranges::sort(keys);
  EXPECT_EQ(open_store(server.url())->list(), keys);
}

TEST_F(RedisCluster, ParcelsAndLeasesWorkAtEachStepOfAMigration) {
  using Poll = lease::Lease::Poll;
  store = open_store(server.url() + "?ttl=1d");
  const Node& from = nodes[1];
  const Node& to = nodes[2];
  put_on(from, large);
  auto holder = store->leases()->request_lease(key);
  const auto waiter = store->leases()->request_lease(key);
  ASSERT_EQ(holder->poll(), Poll::acquired);
  ASSERT_NE(waiter->poll(), Poll::acquired);
  const auto check = [&] {
    EXPECT_TRUE(fetch(*store, key) == large);
    EXPECT_EQ(waiter->poll(), Poll::busy);
  };

  begin_migration(from, to);
  check();
  // The keys move between two chunks of one read.
  std::string read;
  store->get(key, [&](std::string_view bytes) {
    if (read.empty()) move_keys(from, to);
    read += bytes;
  });
  EXPECT_TRUE(read == large);
  store->put(key, large);
  check();
  assign_slot(to, {to, from, nodes[0]});
  check();

  holder.reset();
  EXPECT_TRUE(waiter->await_news(std::chrono::minutes(2)));
}

TEST_F(RedisCluster, AnUploadWaitsForAMigrationThatKeepsItFromItsPlace) {
  const Node& from = nodes[2];
  const Node& to = nodes[1];
  put_on(from, "old");
  begin_migration(from, to);
  std::jthread writer([&] { store->put(key, large); });
  await([&] {
    return has(ask(from, {"INFO", "errorstats"}) + ask(to, {"INFO", "errorstats"}), "TRYAGAIN");
  });
  move_keys(from, to);
  assign_slot(to, {to, from, nodes[0]});
  writer.join();
  EXPECT_TRUE(fetch(*store, key) == large);
}

TEST_F(RedisCluster, TheOthersAreAskedWhoSucceedsADeadNodeEvenIfTheUrlNamesIt) {
  put_on(nodes[1], "alive");
  const Digest alive = key;
  put_on(nodes[0], "lost");
  server.stop();

  EXPECT_EQ(fault_of([&] { store->contains(key); }).kind(), Fault::Kind::unreachable);
  EXPECT_EQ(fetch(*store, alive), "alive");
  assign_slot(nodes[2], {nodes[2], nodes[1]});
  store->put(key, "again");
  EXPECT_EQ(fetch(*store, key), "again");

  server.start();
  await([&] { return has(ask(nodes[0], {"CLUSTER", "INFO"}), "cluster_state:ok"); });
}

// Its certificate has only the URL's name, while its nodes announce numbers.
TEST(RedisClusterWithTls, EachNodeIsVerifiedByTheUrlsNameAndGivenThePassword) {
  const Server server("redis_cluster_tls");
  const auto trust = server.environment();
  const auto store = open_store(server.url());
  for (int i = 0; i < 40; ++i) store->put(fresh_key(), "parcel");
  EXPECT_EQ(store->list().value_or(std::vector<Digest>()).size(), 40);
}

}  // namespace
}  // namespace hotstart::test
