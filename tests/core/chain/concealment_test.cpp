#include "core/chain/fixture.hpp"
#include "core/disk/maintenance.hpp"
#include "core/parcel/parcel.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

class Concealment : public ChainTest {
 protected:
  static Key with_secret(const std::string& secret) {
    return Key("build", {{"rows", 4096},
                         {"token", secret},
                         {"flags", Value::list({"-O3", "-DTOKEN=" + secret})},
                         {"by name", Value::map({{secret, Value::typed(secret, 1)}})},
                         {"raw", std::as_bytes(std::span(secret))}});
  }

  /// Every parcel of the remote, decompressed.
  [[nodiscard]] std::string all_that_was_sent() const {
    const parcel::Context anyone;
    std::string bytes;
    for (const fs::path& file : files_below(share)) {
      const auto item = disk::ItemName::parse(file.filename().native());
      if (!item) continue;
      parcel::Unwrapper unwrapper(item->key, anyone.trust, 1 << 20, anyone.place);
      unwrapper.feed(read_file(file));
      bytes += std::move(unwrapper).finish()->pieces()[0];
    }
    return bytes;
  }

  Settings shared = Settings{}.set("remote", share_url);
};

TEST_F(Concealment, NoTextOfAKeyOrAConditionReachesARemote) {
  const Variable set("TOKEN", "hunter2");
  const Options options{.values = {{"user", "hunter2"}},
                        .check = [](const Entry&) { return true; }};
  new_host(Settings(shared).set("salt", "hunter2"))
      .put(with_secret("hunter2"), Files{{"out", "the output"}}
                                       .depends_on_variable("TOKEN")
                                       .depends_on_value("user", "hunter2")
                                       .depends_on_check("guard", "hunter2"));
  new_host(shared).put(with_secret("hunter2"), Files{{"out", "plain"}});

  const std::string sent = all_that_was_sent();
  EXPECT_TRUE(has(sent, "the output") && has(sent, "plain") && has(sent, "token"));
  EXPECT_FALSE(has(sent, "hunter2"));
  EXPECT_TRUE(new_host(shared.set("salt", "hunter2")).get(with_secret("hunter2"), options));
}

TEST_F(Concealment, WhyShowsTheTextWhereTheKeyHasBeenUsed) {
  new_host(shared).put(with_secret("first"), {});
  EXPECT_TRUE(has(open().why(with_secret("second")), "token: first -> second"));

  Cache other = new_host(shared);
  const std::string text = other.why(with_secret("second"));
  EXPECT_TRUE(has(text, "flags: concealed(") && has(text, ") -> -DTOKEN=second")) << text;
  EXPECT_FALSE(has(text, "first"));

  ASSERT_TRUE(other.get(with_secret("first")));
  EXPECT_TRUE(has(other.why(with_secret("second")), "token: first -> second"));
  EXPECT_EQ(disk::find_damage({dir, 0}, with_secret("first").digest()), std::nullopt);
}

}  // namespace
}  // namespace hotstart::test
