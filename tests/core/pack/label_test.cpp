#include "transfer/label.hpp"

#include <cstring>

#include "base/encoding/wire.hpp"
#include "core/cache/fixture.hpp"
#include "transfer/endpoints.hpp"

namespace hotstart::test {
namespace {

using transfer::Label;

std::vector<Digest> digests(std::initializer_list<int> numbers) {
  std::vector<Digest> keys;
  for (const int number : numbers) keys.push_back(numbered(number).digest());
  return keys;
}

class Labels : public CacheTest {
 protected:
  bool run(std::initializer_list<int> used) { return label.absorb(label.with_only(digests(used))); }

  Label label{"job", ""};
};

TEST_F(Labels, TheLatestRunComesFirstInItsOrderOfUse) {
  EXPECT_TRUE(run({3, 1, 3, 2}));
  faults.advance_clocks(1min);
  EXPECT_TRUE(run({4, 1}));
  EXPECT_EQ(label.keys(), digests({4, 1, 3, 2}));
  EXPECT_EQ(Label(label.blob()).keys(), label.keys());
}

TEST_F(Labels, KnownKeysAreNewsOnceADayAndUnusedOnesAreForgotten) {
  run({1, 2});
  faults.advance_clocks(23h);
  EXPECT_FALSE(run({1}));
  faults.advance_clocks(2h);
  EXPECT_TRUE(run({1}));
  const Label early = label;
  faults.advance_clocks(13 * 24h);
  EXPECT_TRUE(run({3}));
  EXPECT_EQ(label.keys(), digests({3, 1}));
  EXPECT_FALSE(label.absorb(early));
}

TEST_F(Labels, AClockThatIsAheadMakesNoKeyOld) {
  faults.advance_clocks(1000 * 24h);
  const entry::BlobPtr from_the_future = label.with_only(digests({1})).blob();
  faults.advance_clocks(-1000 * 24h);
  run({2});
  label.absorb(Label(from_the_future));
  EXPECT_EQ(label.keys().size(), 2U);
}

TEST_F(Labels, TheNumberOfKeysIsBounded) {
  std::vector<Digest> many(Label::kMostKeys + 1);
  for (std::size_t i = 0; i < many.size(); ++i) {
    std::memcpy(many[i].data(), &i, sizeof i);
  }
  const std::vector<Digest> kept = label.with_only(many).keys();
  many.pop_back();
  EXPECT_TRUE(kept == many);
}

TEST_F(Labels, ItIsAnOrdinaryEntryUnderTheSaltAndADamagedOneIsReplaced) {
  const Settings settings{.dir = dir, .salt = "pepper"};
  const Key stored("hotstart.label", {{"label", "job"}});
  Cache(settings).put(stored, {{"keys", "not forty bytes"}});

  const transfer::Endpoints site(settings::load_config(settings),
                                 transfer::Endpoints::Use::writing);
  const Label used = Label("job", "pepper").with_only(digests({7}));
  EXPECT_TRUE(site.store(used.blob()));
  EXPECT_FALSE(site.store(used.blob()));
  const Entry entry = Cache(settings).get(stored).value();
  EXPECT_EQ(entry.text("keys").size(), 40U);
  EXPECT_TRUE(entry.text("keys").starts_with(wire::bytes_of(numbered(7).digest())));
  EXPECT_TRUE(label.copy_in(site.local()).empty());
}

}  // namespace
}  // namespace hotstart::test
