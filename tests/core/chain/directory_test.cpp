#include <cerrno>

#include "core/chain/fixture.hpp"
#include "core/disk/layout.hpp"

namespace hotstart::test {
namespace {

using SharedDirectory = ChainTest;

TEST_F(SharedDirectory, AHostWaitsForAnotherAndSaysForWhom) {
  SharedCounter waiting;
  Child holder([&] {
    new_host({.remote = share_url}).get_or_compile(key, [&] {
      compiles.add();
      waiting.await();
      return Files{{"out", "theirs"}};
    });
  });
  compiles.await();
  Cache cache = new_host({.remote = share_url, .log = LogLevel::info});
  const Entry entry = cache.get_or_compile(key, compiler(), {.on_wait = [&] { waiting.add(); }});
  EXPECT_EQ(entry.text("out"), "theirs");
  EXPECT_TRUE(log.mentions("waiting for process " + std::to_string(holder.pid())));
  EXPECT_TRUE(holder.join());
}

TEST_F(SharedDirectory, ACallThatMustNotWaitCompilesBesideTheHolder) {
  Cache first = new_host({.remote = share_url});
  const Claim held = first.claim(key);
  EXPECT_EQ(build({.remote = share_url, .max_wait = 0s}), "code");
}

TEST_F(SharedDirectory, AnEntryIsFoundWhicheverNameOnItsWayAClientRemembersAsAbsent) {
  build({.remote = share_url});
  faults.pretend_network();
  const fs::path parcel = disk::Layout(share / "parcels", 0).path({key.digest()});
  for (fs::path absent = parcel; absent != share.parent_path(); absent = absent.parent_path()) {
    Cache cache = new_host({.remote = share_url});
    const auto is_remembered = std::make_shared<bool>(true);
    faults.set_rule([=](os::Call call, std::string_view path) {
      if (call == os::Call::open && path == absent.parent_path().native()) *is_remembered = false;
      return *is_remembered && path.starts_with(absent.native()) ? ENOENT : 0;
    });
    EXPECT_TRUE(cache.get(key)) << absent;
    faults.heal();
  }
}

TEST_F(SharedDirectory, MayBeTheDiskTierToo) {
  open({.dir = share, .remote = share_url}).get_or_compile(key, compiler());
  open({.dir = share}).put(numbered(1), {});
  Cache cache = new_host({.remote = share_url});
  EXPECT_TRUE(cache.get(key) && cache.get(numbered(1)));
  EXPECT_TRUE(log.warnings().empty());
}

TEST_F(SharedDirectory, TheNextRemoteHoldsTheLeaseIfTheFirstCannot) {
  const fs::path second = temp / "second";
  faults.fail(os::Call::create, EROFS, share);
  Cache cache = new_host({.remote = share_url + " file://" + second.native()});
  const Claim held = cache.claim(key);
  EXPECT_EQ(files_below(second / "parcels/v1/leases").size(), 1U);
  EXPECT_EQ(log.warnings().size(), 1U);
}

TEST_F(SharedDirectory, WithATtlItDropsWhatNobodyUses) {
  const Settings settings{.remote = share_url + "?ttl=1d"};
  // Three keys of one shard, the last of which sweeps it.
  std::vector<Key> keys;
  for (int i = 0; keys.size() < 3; ++i) {
    const Digest digest = numbered(i).digest();
    if (digest[0] == 0 && (keys.size() < 2 || digest[1] % 16 == 0)) keys.push_back(numbered(i));
  }
  for (const Key& old : {keys[0], keys[1]}) {
    new_host(settings).put(old, {});
    const fs::path parcel = share / "parcels/v1/00" / old.hex();
    fs::last_write_time(parcel, fs::last_write_time(parcel) - 25h);
  }
  EXPECT_TRUE(new_host(settings).get(keys[1]));
  new_host(settings).put(keys[2], {});
  EXPECT_FALSE(new_host(settings).get(keys[0]));
  EXPECT_TRUE(new_host(settings).get(keys[1]));
}

}  // namespace
}  // namespace hotstart::test
