#include <sys/utsname.h>

#include <cerrno>

#include "base/os/process.hpp"
#include "core/parcel/parcel.hpp"
#include "core/settings/key_text.hpp"
#include "insight/why/fixture.hpp"
#include "insight/why/remote_index.hpp"

namespace hotstart::test {
namespace {

std::string machine_name() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

class WhyOnAFleet : public Why {
 protected:
  /// Of a host that has nothing yet.
  Settings new_host() { return Settings{.dir = temp / std::to_string(hosts++)}.set("remote", url); }

  [[nodiscard]] std::vector<fs::path> parcels(bool of_indexes) const {
    std::vector<fs::path> files = files_below(share);
    std::erase_if(files, [&](const fs::path& file) {
      const auto item = disk::ItemName::parse(file.filename().native());
      return !item || why::is_index(item->key) != of_indexes;
    });
    return files;
  }

  fs::path share = temp / "share";
  std::string url = "file://" + share.native();
  int hosts = 0;
};

TEST_F(WhyOnAFleet, ANewHostIsToldHowItDiffersFromTheRemotesEntry) {
  compile(matmul({"-O3"}).with("host", host()), new_host());
  compile(matmul({"-O0", "-g"}, 8), new_host());

  const Key elsewhere = matmul({"-O3"}).with("host", Value::map({{"arch", "z80"}}));
  Cache cache = open(new_host().set("require_hit", "1"));
  const std::string text = message_of<MissError>([&] { (void)cache.claim(elsewhere); });
  EXPECT_TRUE(has(text, " in " + url + "\n  host.arch: " + machine_name() + " -> z80\n"));
  EXPECT_EQ(cache.stats().entries, 0U) << "what it compared was not copied";
}

TEST_F(WhyOnAFleet, ABurstOfUploadsIsAllIndexedAndTheIndexIsNoEntryAndHasNoValues) {
  {
    Cache cache = open(new_host());
    for (int tile = 0; tile < 40; ++tile) cache.put(matmul({"-DTOKEN=hunter2"}, tile), {});
  }
  ASSERT_EQ(parcels(true).size(), 1U);
  const parcel::Context anyone;
  const Digest digest = disk::ItemName::parse(parcels(true)[0].filename().native())->key;
  parcel::Unwrapper unwrapper(digest, anyone.trust, 1 << 20, anyone.place);
  unwrapper.feed(read_file(parcels(true)[0]));
  const std::string index(std::move(unwrapper).finish()->pieces()[0]);
  EXPECT_FALSE(has(index, "hunter2") || has(index, "matmul"));
  for (int tile = 0; tile < 40; ++tile) {
    EXPECT_TRUE(has(index, wire::bytes_of(matmul({"-DTOKEN=hunter2"}, tile).digest())));
  }
  const std::string command = "HOTSTART_DIR=" + (temp / "pulled").native() +
                              " " HOTSTART_CLI " pull --json --remote " + url;
  EXPECT_TRUE(has(os::run({.words = {"sh", "-c", command}}).out, "\"copied\": 40"));
}

TEST_F(WhyOnAFleet, AnIndexKeepsOnlyTheLatest) {
  std::vector<why::Trace> traces(300);
  for (int i = 0; i < 300; ++i) traces[i].key = numbered(i).digest();
  const auto kept = why::traces_in(rows_of(why::index_of(traces).added_to(nullptr)));
  ASSERT_EQ(kept.size(), 256U);
  EXPECT_EQ(kept.back().key, numbered(299).digest());
}

TEST_F(WhyOnAFleet, AnEntryThatTheRemoteDroppedIsNamedAsSuchAndItsValuesGoWithIt) {
  compile(matmul({"-O2"}), new_host());
  fs::remove(parcels(false).at(0));
  EXPECT_TRUE(has(open(new_host()).why(matmul({"-O2"})), "its entry is no longer in " + url));
  EXPECT_TRUE(has(open(new_host()).why(matmul({"-O3"})), "it is new"));
}

TEST_F(WhyOnAFleet, ADamagedIndexIsReplacedWithoutAWarning) {
  compile(matmul({"-O1"}), new_host());
  write_file(parcels(true).at(0), std::string(500, 'x'));
  EXPECT_TRUE(has(open(new_host()).why(matmul({"-O3"})), "it is new"));
  compile(matmul({"-O2"}), new_host());
  EXPECT_TRUE(has(open(new_host()).why(matmul({"-O3"})), "flags: concealed("));
  EXPECT_TRUE(log.warnings().empty());
}

TEST_F(WhyOnAFleet, AServerThatRefusesTheIndexStillGetsEveryEntry) {
  faults.set_rule([](os::Call call, std::string_view path) {
    return call == os::Call::rename && has(path, "ffffffffffffffff") ? EACCES : 0;
  });
  {
    Cache cache = open(new_host());
    for (int number = 0; number < 20; ++number) cache.get_or_compile(numbered(number), compiler());
  }
  EXPECT_EQ(parcels(false).size(), 20U);
  EXPECT_TRUE(parcels(true).empty() && log.warnings().empty());
}

TEST_F(WhyOnAFleet, AnUnsignedEntryIsNamedAndNeverCompared) {
  compile(matmul({"-O2"}), new_host());
  const std::string trusted = settings::key_text(settings::kPublicKeyLabel, settings::KeyBytes{1});
  const Cache cache = open(new_host().set("trusted_keys", trusted));
  EXPECT_TRUE(has(cache.why(matmul({"-O2"})), "its entry is not trusted: it is unsigned"));
  EXPECT_FALSE(has(cache.why(matmul({"-O3"})), "flags"));
}

TEST_F(WhyOnAFleet, AFailingRemoteIsNamedBesideWhatThisHostKnows) {
  const Settings host = new_host();
  compile(matmul({"-O2"}), host);
  faults.fail(os::Call::open, EIO, share);
  const std::string text = open(host).why(matmul({"-O3"}));
  EXPECT_TRUE(has(text, "since " + url + " is failing: "));
  EXPECT_TRUE(text.ends_with("flags: -O2 -> -O3")) << text;
}

}  // namespace
}  // namespace hotstart::test
