// What every store and every lease store must do.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <ostream>
#include <thread>

#include "base/os/identity.hpp"
#include "remote/relay.hpp"
#include "remote/server.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {
namespace {

using namespace std::chrono_literals;
using Poll = lease::Lease::Poll;

struct Subject {
  /// `directory`, or one of the kinds in servers.py.
  const char* kind;
  bool lists = false;
  bool leases = false;
  /// Whether all of its traffic goes to the one port in its URL, over connections that stay open.
  bool one_port = true;
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.kind; }

constexpr auto kSubjects = std::to_array<Subject>({
    {.kind = "directory", .lists = true, .leases = true, .one_port = false},
    {.kind = "redis", .lists = true, .leases = true},
    {.kind = "redis_auth", .lists = true, .leases = true},
    {.kind = "redis_tls", .lists = true, .leases = true},
    {.kind = "redis_cluster", .lists = true, .leases = true, .one_port = false},
    {.kind = "nginx"},
    {.kind = "nginx_tls"},
    {.kind = "minio", .lists = true, .leases = true},
    {.kind = "garage", .lists = true},
    {.kind = "gcs_emulator", .lists = true, .one_port = false},
    {.kind = "gcs_mock", .lists = true, .leases = true},
});

auto subjects_with(bool Subject::* ability) {
  std::vector<Subject> able;
  for (const Subject& subject : kSubjects) {
    if (subject.*ability) able.push_back(subject);
  }
  return ::testing::ValuesIn(able);
}

class StoreContract : public ::testing::TestWithParam<Subject> {
 protected:
  void SetUp() override {
    url = "file://" + directory.path().native();
    if (std::string_view(GetParam().kind) != "directory") {
      server = &Server::shared(GetParam().kind);
      url = server->url();
      variables = server->environment();
    }
    store = open_store(url);
  }

  TempDir directory;
  const Server* server = nullptr;
  std::string url;
  std::list<Variable> variables;
  std::unique_ptr<remote::Store> store;
  const Digest key = fresh_key();
};

TEST_P(StoreContract, AKeyThatWasNeverPutIsAbsent) {
  EXPECT_FALSE(store->contains(key));
  EXPECT_FALSE(store->get(key, [](std::string_view) { ADD_FAILURE() << "bytes of nothing"; }));
  store->remove(key);
}

TEST_P(StoreContract, AnotherHostGetsExactlyWhatWasPut) {
  const auto other = open_store(url);
  for (const std::size_t size : {1, 4096, (1 << 20) + 1}) {
    const Digest each = fresh_key();
    store->put(each, noise(size));
    EXPECT_TRUE(other->contains(each));
    EXPECT_TRUE(fetch(*other, each) == noise(size)) << size;
  }
}

TEST_P(StoreContract, ALargeParcelArrivesInPieces) {
  const std::string parcel = noise((33 << 20) + 7);
  store->put(key, parcel);
  std::string_view rest = parcel;
  EXPECT_TRUE(store->get(key, [&](std::string_view bytes) {
    EXPECT_LE(bytes.size(), 8 << 20);
    ASSERT_TRUE(rest.starts_with(bytes));
    rest.remove_prefix(bytes.size());
  }));
  EXPECT_EQ(rest.size(), 0);
  store->remove(key);
}

TEST_P(StoreContract, PuttingAgainReplaces) {
  store->put(key, noise(3 << 20));
  store->put(key, "shorter");
  EXPECT_EQ(fetch(*store, key), "shorter");
}

TEST_P(StoreContract, RemovingTakesThatKeyAlone) {
  Digest neighbour = key;
  neighbour.back() ^= 1;
  store->put(key, "gone");
  store->put(neighbour, "kept");
  store->remove(key);
  EXPECT_FALSE(store->contains(key));
  EXPECT_EQ(fetch(*store, key), std::nullopt);
  EXPECT_EQ(fetch(*store, neighbour), "kept");
}

TEST_P(StoreContract, WhatTheSinkThrowsPassesThroughAndTheStoreGoesOn) {
  struct Enough {};
  store->put(key, noise(3 << 20));
  EXPECT_THROW(store->get(key, [](std::string_view) { throw Enough{}; }), Enough);
  EXPECT_TRUE(fetch(*store, key) == noise(3 << 20));
}

TEST_P(StoreContract, ItListsItsParcelsAndNoLeaseOrSaysThatItCannot) {
  store->put(key, "listed");
  const Digest leased = fresh_key();
  const auto held = GetParam().leases ? store->leases()->request_lease(leased) : nullptr;
  ASSERT_TRUE(!held || held->poll() == Poll::acquired);
  const auto keys = store->list();
  ASSERT_EQ(keys.has_value(), GetParam().lists);
  if (!keys) return;
  EXPECT_EQ(std::ranges::count(*keys, key), 1);
  EXPECT_EQ(std::ranges::count(*keys, leased), 0);
}

TEST_P(StoreContract, ItOffersLeasesOnlyIfTheyWork) {
  EXPECT_EQ(store->leases() != nullptr, GetParam().leases);
}

TEST_P(StoreContract, AReaderSeesOneWritersParcelWhole) {
  const std::array parcels{noise(100'000, 1), noise(200'000, 2)};
  store->put(key, parcels[0]);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 5; ++round) {
        try {
          store->put(key, parcels.at(i % 2));
          EXPECT_EQ(std::ranges::count(parcels, fetch(*store, key)), 1);
        } catch (const Fault& fault) {
          EXPECT_EQ(fault.kind(), Fault::Kind::transient) << fault.what();
        }
      }
    });
  }
}

TEST_P(StoreContract, ParentAndChildOfAForkUseItAtOnce) {
  store->put(key, "from before");
  SharedCounter ready;
  const auto work = [&](const std::string& text) {
    const Digest own = fresh_key();
    store->put(own, text);
    ready.arrive_and_await(2);
    for (int i = 0; i < 20; ++i) EXPECT_EQ(fetch(*store, own), text);
  };
  Child child([&] {
    work("the child's");
    store.reset();
  });
  work("the parent's");
  EXPECT_TRUE(child.join());
  EXPECT_EQ(fetch(*store, key), "from before");
}

INSTANTIATE_TEST_SUITE_P(Each, StoreContract, ::testing::ValuesIn(kSubjects),
                         ::testing::PrintToStringParamName());

class ConnectionContract : public StoreContract {
 protected:
  void SetUp() override {
    StoreContract::SetUp();
    relay.emplace(server->port());
    relayed = open_store(relay->reroute(url));
  }

  std::optional<Relay> relay;
  std::unique_ptr<remote::Store> relayed;
};

TEST_P(ConnectionContract, ACutDownloadIsWorthAnotherTry) {
  store->put(key, noise(3 << 20));
  relay->cut_after(1 << 20);
  EXPECT_EQ(fault_of([&] { fetch(*relayed, key); }).kind(), Fault::Kind::transient);
  relay->mend();
  EXPECT_TRUE(fetch(*relayed, key) == noise(3 << 20));
}

TEST_P(ConnectionContract, ACutUploadLeavesTheOldParcel) {
  store->put(key, "old");
  relay->cut_after(1 << 20);
  EXPECT_EQ(fault_of([&] { relayed->put(key, noise(3 << 20)); }).kind(), Fault::Kind::transient);
  EXPECT_EQ(fetch(*store, key), "old");
  relay->mend();
  relayed->put(key, "new");
  EXPECT_EQ(fetch(*store, key), "new");
}

TEST_P(ConnectionContract, OneConnectionServesCallAfterCallAndOutlivesAChild) {
  relayed->put(key, "parcel");
  EXPECT_TRUE(Child([&] { relayed.reset(); }).join());
  EXPECT_TRUE(relayed->contains(key));
  EXPECT_EQ(fetch(*relayed, fresh_key()), std::nullopt);
  EXPECT_EQ(fetch(*relayed, key), "parcel");
  EXPECT_EQ(relay->connections(), 1);
}

TEST_P(ConnectionContract, AServerThatIsGoneOrSilentIsUnreachable) {
  relay.reset();
  EXPECT_EQ(fault_of([&] { relayed->contains(key); }).kind(), Fault::Kind::unreachable);

  const Listener silent([](const os::Fd& socket) {
    while (!receive_some(socket).empty()) continue;
  });
  std::string to_silent = url;
  const std::string port = std::to_string(server->port());
  to_silent.replace(to_silent.find(port), port.size(), std::to_string(silent.port()));
  auto options = patient_options();
  options.timeout = 50ms;
  EXPECT_EQ(fault_of([&] { open_store(to_silent, options)->contains(key); }).kind(),
            Fault::Kind::unreachable);
}

INSTANTIATE_TEST_SUITE_P(Each, ConnectionContract, subjects_with(&Subject::one_port),
                         ::testing::PrintToStringParamName());

class LeaseContract : public StoreContract {
 protected:
  static constexpr auto kShortLease = 1s;

  void shorten_leases() {
    auto options = patient_options();
    options.lease = kShortLease;
    store = open_store(url, options);
  }

  [[nodiscard]] std::unique_ptr<lease::Lease> request_lease() const {
    return store->leases()->request_lease(key);
  }

  /// As a cache waits.
  static void acquire(lease::Lease& lease) {
    await([&] {
      if (lease.poll() == Poll::acquired) return true;
      lease.await_news(20ms);
      return false;
    });
  }

  /// For a child: holds the lease from the count of 1, until the count of 2.
  void hold_until_told(SharedCounter& steps) const {
    const auto held = request_lease();
    ASSERT_EQ(held->poll(), Poll::acquired);
    steps.arrive_and_await(2);
  }
};

TEST_P(LeaseContract, ARivalWaitsForTheHolderAndKnowsItsName) {
  auto holder = request_lease();
  const auto rival = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  EXPECT_NE(rival->poll(), Poll::acquired);
  EXPECT_EQ(rival->poll(), Poll::busy);
  EXPECT_TRUE(has(rival->holder(), os::host_name()));
  EXPECT_EQ(holder->poll(), Poll::acquired);
  EXPECT_EQ(store->leases()->request_lease(fresh_key())->poll(), Poll::acquired);

  holder.reset();
  EXPECT_NE(rival->poll(), Poll::busy);
  EXPECT_EQ(rival->poll(), Poll::acquired);
}

TEST_P(LeaseContract, AWaiterLearnsThatItChangedHands) {
  auto holder = request_lease();
  const auto waiter = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  EXPECT_NE(waiter->poll(), Poll::acquired);
  holder = request_lease();
  acquire(*holder);
  EXPECT_EQ(waiter->poll(), Poll::changed_hands);
  EXPECT_EQ(waiter->poll(), Poll::busy);
}

TEST_P(LeaseContract, OneOfManyRacersWinsANewLeaseAndOneAUsedLease) {
  constexpr int kRacers = 8;
  for (int round = 0; round < 2; ++round) {
    std::atomic<int> winners = 0;
    std::latch start(kRacers);
    std::latch end(kRacers);
    std::vector<std::jthread> racers;
    racers.reserve(kRacers);
    for (int i = 0; i < kRacers; ++i) {
      racers.emplace_back([&, lease = request_lease()] {
        start.arrive_and_wait();
        if (lease->poll() == Poll::acquired || lease->poll() == Poll::acquired) ++winners;
        end.arrive_and_wait();
      });
    }
    racers.clear();
    EXPECT_EQ(winners, 1);
  }
}

TEST_P(LeaseContract, AHolderKeepsItForAsLongAsItLives) {
  shorten_leases();
  const auto holder = request_lease();
  const auto rival = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  for (const auto start = os::monotonic_now(); os::monotonic_now() - start < kShortLease * 2;) {
    ASSERT_NE(rival->poll(), Poll::acquired);
    rival->await_news(100ms);
  }
}

TEST_P(LeaseContract, TheTidyingThatGoesWithUploadsSparesALease) {
  const auto holder = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  Digest sweeping = fresh_key();
  sweeping[1] = 0;
  store->put(sweeping, "parcel");
  EXPECT_NE(request_lease()->poll(), Poll::acquired);
}

TEST_P(LeaseContract, AKilledHolderIsSucceeded) {
  shorten_leases();
  SharedCounter steps;
  Child holder([&] { hold_until_told(steps); });
  steps.await(1);
  holder.kill();
  acquire(*request_lease());
}

TEST_P(LeaseContract, AFrozenHolderIsSucceededAndDoesNotFreeItsSuccessorsLease) {
  shorten_leases();
  SharedCounter steps;
  Child holder([&] { hold_until_told(steps); });
  steps.await(1);
  holder.suspend();
  const auto successor = request_lease();
  acquire(*successor);
  holder.resume();
  steps.add();
  EXPECT_TRUE(holder.join());
  const auto rival = request_lease();
  EXPECT_NE(rival->poll(), Poll::acquired);
  EXPECT_NE(rival->poll(), Poll::acquired);
}

TEST_P(LeaseContract, TheChildOfAForkDoesNotFreeItsParentsLease) {
  auto holder = request_lease();
  ASSERT_EQ(holder->poll(), Poll::acquired);
  EXPECT_TRUE(Child([&] { holder.reset(); }).join());
  const auto rival = request_lease();
  EXPECT_NE(rival->poll(), Poll::acquired);
  EXPECT_NE(rival->poll(), Poll::acquired);
}

INSTANTIATE_TEST_SUITE_P(Each, LeaseContract, subjects_with(&Subject::leases),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace hotstart::test
