#include <stdexcept>

#include "core/chain/fixture.hpp"

namespace hotstart::test {
namespace {

class SlowFetch : public ChainTest {
 protected:
  /// Stores an entry that comes in twenty pieces or more, of which each takes ten seconds.
  void store(const std::string& content, std::chrono::seconds compile_time) {
    Files files{{"out", content}};
    files.compile_time(compile_time);
    new_host().put(key, files);
    tier->before_piece = [this] {
      pieces.add();
      faults.advance_clocks(10s);
    };
  }

  const std::string plain = noise(2'000'000);
  const std::string compressible = plain + std::string(1 << 20, 'x');
  SharedCounter pieces;
};

TEST_F(SlowFetch, IsGivenUpAtOnceForAQuickCompileWhichIsNotSentBack) {
  for (const std::string& content : {plain, compressible}) {
    store(content, 5s);
    const int before = pieces.value() + tier->puts.value();
    EXPECT_EQ(build({}, "compiled"), "compiled");
    EXPECT_EQ(pieces.value() + tier->puts.value() - before, 1);
  }
  ASSERT_EQ(log.warnings().size(), 2U);
  EXPECT_TRUE(has(log.warnings()[0], "far longer than a compile"));
}

TEST_F(SlowFetch, GoesOnForALongCompile) {
  for (const std::string& content : {plain, compressible}) {
    store(content, 300s);
    EXPECT_TRUE(build() == content);
  }
}

TEST_F(SlowFetch, GoesOnWhereNothingMayBeCompiled) {
  store(plain, 5s);
  EXPECT_TRUE(build({.require_hit = true}) == plain);
}

TEST_F(SlowFetch, EndsWithWhatOnWaitThrowsAndLeavesTheRemoteInUse) {
  store(plain, 300s);
  Cache cache = new_host();
  const Options options{.on_wait = [] { throw std::range_error("Ctrl-C"); }};
  EXPECT_THROW(std::ignore = cache.get(key, options), std::range_error);
  EXPECT_THROW(cache.get_or_compile(key, compiler(), options), std::range_error);
  EXPECT_EQ(pieces.value(), 4);
  EXPECT_TRUE(cache.get(key));
  EXPECT_TRUE(log.warnings().empty());
}

}  // namespace
}  // namespace hotstart::test
