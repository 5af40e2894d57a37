#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/os/process.hpp"
#include "insight/why/fixture.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

using nlohmann::json;

class WhyCommands : public Why {
 protected:
  [[nodiscard]] os::Outcome command(std::vector<std::string> words) const {
    words.insert(words.begin(), HOTSTART_CLI);
    return os::run({.words = words, .environment = environment});
  }

  [[nodiscard]] json report(std::vector<std::string> words) const {
    words.emplace_back("--json");
    const os::Outcome outcome = command(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  static std::map<std::string, json> by(const std::string& column, const json& rows) {
    std::map<std::string, json> named;
    for (const json& row : rows) named[row[column].get<std::string>()] = row;
    return named;
  }

  std::vector<std::string> environment{"HOTSTART_DIR=" + dir.native()};
};

TEST_F(WhyCommands, TheLatestMissesComeFirstAndEachKeyOnce) {
  compile(matmul({"-O2"}));
  (void)open().get(matmul({"-O3"}));
  compile(matmul({"-O3"}));
  compile(matmul({"-O2"}));

  const json misses = report({"why"})["misses"];
  ASSERT_EQ(misses.size(), 2U);
  EXPECT_EQ(misses[0]["key"], matmul({"-O3"}).hex());
  EXPECT_EQ(misses[0]["name"], "matmul");
  EXPECT_EQ(misses[0]["reason"], "changed");
  EXPECT_EQ(misses[0]["nearest"]["key"], matmul({"-O2"}).hex());
  EXPECT_EQ(misses[0]["differences"], json::parse(R"([{"field": "flags", "stored": "[\"-O2\"]",
                               "wanted": "[\"-O3\"]", "text": "flags: -O2 -> -O3"}])"));
  EXPECT_EQ(misses[1]["reason"], "new");
  EXPECT_EQ(report({"why", "--limit", "1"})["misses"].size(), 1U);
  EXPECT_TRUE(has(command({"why"}).out, "\n  flags: -O2 -> -O3\nmatmul ("));
}

TEST_F(WhyCommands, AFunctionsNameChoosesItsMisses) {
  for (const char* function : {"model.total", "model.subtotal", "total.first"}) {
    (void)open().get(Key("numba", {{"function", function}}));
  }
  const json misses = report({"why", "total"})["misses"];
  ASSERT_EQ(misses.size(), 1U);
  EXPECT_EQ(misses[0]["key"], Key("numba", {{"function", "model.total"}}).hex());
  EXPECT_EQ(report({"why", "numba"})["misses"].size(), 3U);
}

TEST_F(WhyCommands, AKeyThatIsGoneFromHereSaysWhichRemoteHasIt) {
  const std::string remote = "file://" + (temp / "share").native();
  open({.remote = remote}).put(numbered(1), {});
  EXPECT_EQ(command({"rm", digits_of(numbered(1))}).status, 0);
  const Variable named("HOTSTART_REMOTE", remote);
  EXPECT_TRUE(has(command({"why", digits_of(numbered(1))}).out, remote + ", which has an entry"));
}

TEST_F(WhyCommands, OneKeyIsExplainedWhetherItMissedWasPutOrWasEvicted) {
  const auto miss_of = [&](const Key& wanted) {
    return report({"why", digits_of(wanted)})["misses"].at(0);
  };
  open().put(numbered(1), {});
  open().put(numbered(2), {});
  (void)open().get(numbered(3));
  EXPECT_EQ(miss_of(numbered(1))["reason"], "new");
  EXPECT_EQ(miss_of(numbered(2))["differences"][0]["text"], "number: 1 -> 2");
  EXPECT_EQ(miss_of(numbered(3))["differences"][0]["text"], "number: 2 -> 3");
  EXPECT_TRUE(has(command({"why", digits_of(numbered(2))}).out, "with no miss on record; it "));
  EXPECT_TRUE(has(command({"why", digits_of(numbered(3))}).out, ") missed "));

  open({.max_entries = 1}).put(numbered(4), {});
  EXPECT_EQ(miss_of(numbered(1))["reason"], "evicted");
  EXPECT_TRUE(miss_of(numbered(1))["since"].is_number());
}

TEST_F(WhyCommands, ItCreatesNothingAndSaysWhatIsWrongWithItsArguments) {
  EXPECT_TRUE(has(command({"why"}).err, "no miss is on record"));
  EXPECT_EQ(report({"why"})["misses"], json::array());
  EXPECT_EQ(command({"why", "abcd"}).status, 1);
  EXPECT_TRUE(has(command({"why", "matmul"}).err, "'matmul' is not a key"));
  EXPECT_TRUE(has(command({"why", "f"}).err, "'f' is not a key, nor the name of"));
  for (const char* limit : {"0", "ten", "3x"}) {
    EXPECT_TRUE(has(command({"why", "--limit", limit}).err, "--limit takes a number"));
  }
  EXPECT_EQ(command({"stats", "--json", "--prometheus"}).status, 2);
  EXPECT_FALSE(fs::exists(dir));
}

TEST_F(WhyCommands, ClearForgetsTheMisses) {
  compile(key);
  ASSERT_EQ(command({"clear"}).status, 0);
  EXPECT_EQ(report({"why"})["misses"], json::array());
  EXPECT_TRUE(has(open().why(key), "it is new"));
}

TEST_F(WhyCommands, NoControlCharacterOfAKeyReachesTheTerminal) {
  const auto hostile = [](const std::string& value) {
    return Key("\x1b[2J", {{"function", "\a"}, {"\n\xff", value}});
  };
  compile(hostile("\x1b]0;a"));
  compile(hostile("\x1b]0;b"));
  EXPECT_TRUE(has(command({"why"}).out, R"(\x0a\xff: \x1b]0;a -> \x1b]0;b)"));
  for (const std::string& text : {command({"why"}).out, command({"why", "--json"}).out}) {
    EXPECT_TRUE(
        std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c < 127); }));
  }
}

TEST_F(WhyCommands, ANewHostsMissIsComparedWithTheRemote) {
  const std::string url = "file://" + (temp / "share").native();
  compile(matmul({"-O2"}), Settings{.dir = temp / "other"}.set("remote", url));
  compile(matmul({"-O3"}), Settings{}.set("remote", url));
  environment.push_back("HOTSTART_REMOTE=" + url);
  const json miss = report({"why"})["misses"].at(0);
  EXPECT_EQ(miss["nearest"]["place"], url);
  EXPECT_EQ(miss["differences"][0]["text"], "flags: concealed(1e374fd7) -> -O3");
}

TEST_F(WhyCommands, ADeploymentsMissIsComparedWithItsPack) {
  compile(matmul({"-O2"}));
  const std::string pack = temp / "model.hotpack";
  ASSERT_EQ(command({"export", pack}).status, 0);
  const Cache cache = open({.dir = temp / "new", .remote = pack});
  EXPECT_TRUE(cache.why(matmul({"-O3"})).ends_with(pack + "\n  flags: concealed(1e374fd7) -> -O3"));
}

TEST_F(WhyCommands, ItNamesTheOptionOrTheFileThatMadeACompilerRunAgain) {
  environment.push_back("PATH=" + os::search_path());
  const auto build = [&](const std::string& name, const std::string& level) {
    const std::string object = temp / (name + ".o");
    const os::Outcome outcome = command(
        {"exec", "--output", object, "--", "gcc", level, "-c", temp / (name + ".c"), "-o", object});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return command({"why", "--limit", "1"}).out;
  };
  write_file(temp / "tile.h", "#define TILE 8\n");
  write_file(temp / "a.c", "#include \"tile.h\"\nint a = TILE;\n");
  write_file(temp / "b.c", "int b;\n");
  EXPECT_TRUE(has(build("a", "-O2"), "it is new"));
  EXPECT_TRUE(has(build("b", "-O3"), "it is new"));
  EXPECT_TRUE(build("a", "-O3").ends_with("\n  arguments: -O2 -> -O3\n"));
  write_file(temp / "tile.h", "#define TILE 16\n");
  EXPECT_TRUE(has(build("a", "-O3"), "tile.h has changed"));
  write_file(temp / "b.c", "int b = 1;\n");
  EXPECT_TRUE(has(build("b", "-O3"), "b.c has changed"));
}

TEST_F(WhyCommands, StatsCountsByAdapterAndByTier) {
  const std::string url = "file://" + (temp / "share").native();
  const Key graph("torch.graph");
  const auto slow = [] { return Files{{"out", "code"}}.compile_time(10s); };
  open(Settings{.dir = temp / "other"}.set("remote", url)).get_or_compile(graph, slow);
  {
    Cache cache = open(Settings{}.set("remote", url));
    for (int i = 0; i < 3; ++i) cache.get_or_compile(graph, slow);
    cache.get_or_compile(Key("numba-gufunc"), slow);
  }
  (void)open().get(graph);
  (void)open().get(Key("torchlight"));
  (void)open().get(Key("module.build"), {.adapter = "jit_cache"});

  const json stats = report({"stats", "--scan"});
  const std::uint64_t size = fs::file_size(path_of(graph));
  auto adapters = by("adapter", stats["adapters"]);
  EXPECT_EQ(adapters["torch"]["hits"], 4);
  EXPECT_EQ(adapters["torch"]["misses"], 0);
  EXPECT_EQ(adapters["torch"]["seconds_saved"], 40);
  EXPECT_EQ(adapters["torch"]["bytes_read"], 2 * size);
  EXPECT_EQ(adapters["torch"]["bytes_written"], size);
  EXPECT_EQ(adapters["numba"]["compiles"], 1);
  EXPECT_EQ(adapters["numba"]["seconds_compiling"], 10);
  EXPECT_EQ(adapters["other"]["misses"], 1);
  EXPECT_EQ(adapters["jit_cache"]["misses"], 1);
  auto tiers = by("tier", stats["tiers"]);
  EXPECT_EQ(tiers["memory"]["hits"], 2);
  EXPECT_EQ(tiers["disk"]["hits"], 1);
  EXPECT_EQ(tiers["remote"]["hits"], 1);
  EXPECT_EQ(tiers["remote"]["misses"], 1);
  EXPECT_EQ(tiers["remote"]["bytes_written"], fs::file_size(path_of(Key("numba-gufunc"))));
  EXPECT_EQ(by("adapter", stats["space"])["torch"]["bytes"], size);
  EXPECT_EQ(stats["hits"], 4);
  EXPECT_EQ(stats["misses"], 3);
}

TEST_F(WhyCommands, StatsCountsMissesByReasonAndAnEvictionForTheAdapterThatLostTheEntry) {
  compile(Key("jax.f"), {.max_entries = 1});
  compile(Key("triton.kernel"), {.max_entries = 1});
  fs::resize_file(path_of(Key("triton.kernel")), 10);
  for (const char* name : {"jax.f", "triton.kernel"}) (void)open().get(Key(name));

  const json stats = report({"stats"});
  EXPECT_EQ(by("adapter", stats["adapters"])["jax"]["evictions"], 1);
  EXPECT_EQ(by("adapter", stats["adapters"])["triton"]["evictions"], 0);
  EXPECT_EQ(stats["misses_by_reason"], json::parse(R"([
    {"reason": "absent", "adapter": "jax", "tier": "disk", "misses": 1},
    {"reason": "absent", "adapter": "triton", "tier": "disk", "misses": 1},
    {"reason": "evicted", "adapter": "jax", "tier": "disk", "misses": 1},
    {"reason": "damaged", "adapter": "triton", "tier": "disk", "misses": 1}])"));
}

TEST_F(WhyCommands, StatsCountsAWaitForAnotherThreadUnderMemory) {
  {
    Cache cache = open();
    Claim turn = cache.claim(Key("jax.f"));
    const auto finish = [&] {
      if (turn.entry()) return;
      faults.advance_clocks(5s);
      turn.publish({});
    };
    std::thread([&] { (void)cache.claim(Key("jax.f"), {.on_wait = finish}); }).join();
  }
  const json stats = report({"stats"});
  EXPECT_EQ(by("tier", stats["tiers"])["memory"]["waits"], 1);
  EXPECT_GE(by("adapter", stats["adapters"])["jax"]["seconds_waiting"], 5);
}

}  // namespace
}  // namespace hotstart::test
