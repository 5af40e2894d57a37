#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/os/process.hpp"
#include "hotstart/cache.hpp"
#include "support/temp_dir.hpp"

namespace hotstart {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

Key numbered(int number) { return Key("kernel", {{"number", number}}); }

class Cli : public testing::Test {
 protected:
  [[nodiscard]] os::Outcome hotstart(Words words) const {
    words.insert(words.begin(), HOTSTART_CLI);
    return os::run({.words = words, .environment = environment});
  }

  [[nodiscard]] json report(Words words, int status = 0) const {
    words.emplace_back("--json");
    const os::Outcome outcome = hotstart(words);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return json::parse(outcome.out);
  }

  void expect_refusal(const Words& words, int status, const std::string& cause) const {
    const os::Outcome outcome = hotstart(words);
    EXPECT_EQ(outcome.status, status) << testing::PrintToString(words);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }

  void put(const Key& key, const Files& files = {{"out", std::string(4000, 'x')}}) const {
    Cache({.dir = dir}).put(key, files);
  }
  [[nodiscard]] bool has(const Key& key) const { return Cache({.dir = dir}).get(key).has_value(); }
  [[nodiscard]] fs::path file_of(const Key& key) const {
    return dir / "v1" / key.hex().substr(0, 2) / key.hex();
  }

  /// Every name below the test's directory, with its time and content.
  [[nodiscard]] std::map<std::string, std::string> snapshot() const {
    std::map<std::string, std::string> state;
    for (const auto& item : fs::recursive_directory_iterator(temp.path())) {
      state[item.path()] = std::to_string(item.last_write_time().time_since_epoch().count()) +
                           (item.is_regular_file() ? test::read_file(item.path()) : "");
    }
    return state;
  }

  test::TempDir temp;
  fs::path dir = temp / "cache";
  Words environment{"HOTSTART_DIR=" + dir.native()};
};

TEST_F(Cli, HelpAndVersionGoToStandardOutput) {
  EXPECT_EQ(hotstart({"--version"}).out, "hotstart " HOTSTART_VERSION "\n");
  const os::Outcome help = hotstart({"--help"});
  EXPECT_EQ(help.status, 0);
  for (const std::string name : {"stats", "ls", "show", "verify", "gc", "rm", "clear", "config"}) {
    EXPECT_THAT(help.out, HasSubstr("\n  " + name + " "));
    EXPECT_THAT(hotstart({name, "--help"}).out, HasSubstr("--json"));
  }
}

TEST_F(Cli, WrongUseNamesItsCauseAndChangesNothing) {
  put(numbered(1));
  const auto before = snapshot();
  expect_refusal({}, 2, "no command");
  expect_refusal({"stast"}, 2, "no command 'stast'");
  expect_refusal({"--json", "stats"}, 2, "--json");
  expect_refusal({"gc", "--dryrun"}, 2, "--dryrun");
  expect_refusal({"clear", "--dry-run"}, 2, "--dry-run");
  expect_refusal({"clear", numbered(1).hex()}, 2, numbered(1).hex());
  expect_refusal({"show"}, 2, "KEY");
  expect_refusal({"rm"}, 2, "KEY");
  expect_refusal({"run", "--label", "python"}, 2, "needs a command");
  expect_refusal({"exec", "--input", "a", "true", "--", "true"}, 2, "true");
  for (const std::string& key : Words{"", "abc", "kernel", "../../v1", std::string(65, 'a')}) {
    expect_refusal({"rm", key}, 2, "'" + key + "' is not a key");
  }
  environment.emplace_back("HOTSTART_MAX_SIZE=plenty");
  expect_refusal({"gc"}, 2, "HOTSTART_MAX_SIZE");
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Cli, NoCommandMakesACacheThatIsNotThere) {
  for (const std::string& setting : {environment[0], "XDG_CACHE_HOME=" + dir.native()}) {
    environment = {setting};
    EXPECT_EQ(report({"stats"})["entries"], 0);
    EXPECT_EQ(report({"ls"})["entries"], json::array());
    for (const std::string name : {"ls", "config", "verify", "gc", "clear"}) {
      EXPECT_EQ(hotstart({name}).status, 0) << name;
    }
    expect_refusal({"show", "abcd"}, 1, "there is no entry abcd");
    EXPECT_TRUE(fs::is_empty(temp.path()));
  }
}

TEST_F(Cli, LookingChangesNothing) {
  for (int number = 0; number < 3; ++number) put(numbered(number));
  fs::last_write_time(file_of(numbered(0)), fs::file_time_type::clock::now() - 100h);
  environment.emplace_back("HOTSTART_MAX_ENTRIES=1");
  const auto before = snapshot();
  for (const Words& words : std::vector<Words>{
           {"stats"}, {"ls"}, {"show", numbered(0).hex()}, {"verify"}, {"gc", "--dry-run"}}) {
    EXPECT_EQ(hotstart(words).status, 0);
    EXPECT_EQ(snapshot(), before) << words[0];
  }
}

TEST_F(Cli, StatsAddsUpWhatEveryCacheDid) {
  for (int run = 0; run < 4; ++run) {
    Cache({.dir = dir}).get_or_compile(numbered(1), [] {
      return Files{{"out", "code"}}.compile_time(30s);
    });
  }
  const json stats = report({"stats"});
  EXPECT_EQ(stats["hits"], 3);
  EXPECT_EQ(stats["misses"], 1);
  EXPECT_EQ(stats["compiles"], 1);
  EXPECT_EQ(stats["entries"], 1);
  EXPECT_EQ(stats["bytes"], fs::file_size(file_of(numbered(1))));
  EXPECT_EQ(stats["seconds_saved"], 90);
  EXPECT_THAT(hotstart({"stats"}).out, ContainsRegex("Hit rate +75.0%\n.*Time saved +1.5 min\n"));
}

TEST_F(Cli, LsPutsTheLastUsedFirst) {
  for (const int hours : {5, 2, 9}) {
    put(numbered(hours), Files{{"out", "code"}}.compile_time(1500ms));
    fs::last_write_time(file_of(numbered(hours)), fs::file_time_type::clock::now() - hours * 1h);
  }
  const json listed = report({"ls"});
  Words keys;
  for (const json& row : listed["entries"]) keys.push_back(row["key"]);
  EXPECT_EQ(keys, (Words{numbered(2).hex(), numbered(5).hex(), numbered(9).hex()}));
  EXPECT_THAT(hotstart({"ls"}).out, ContainsRegex("NAME\n" + numbered(2).hex().substr(0, 12) +
                                                  " +[0-9]+ B +1.5 s +2.0 h ago  kernel\n"));
}

TEST_F(Cli, ShowGivesFieldsMembersAndInputs) {
  const Key key("matmul", {{"flags", Value::list({"-O3", 4})}});
  const fs::path header = test::write_file(temp / "a.h", "int a;");
  put(key, Files{{"kernel.so", "12345"}}.depends_on(header).depends_on_absence(temp / "b.h"));
  const json shown = report({"show", key.hex()});
  EXPECT_EQ(shown["name"], "matmul");
  EXPECT_EQ(shown["key"], report({"ls"})["entries"].at(0)["key"]);
  EXPECT_EQ(fs::file_size(shown["path"].get<std::string>()), shown["bytes"]);
  EXPECT_EQ(shown["fields"], R"([{"name": "flags", "value": "[\"-O3\", 4]"}])"_json);
  EXPECT_EQ(shown["members"], R"([{"name": "kernel.so", "mode": "0644", "bytes": 5}])"_json);
  std::map<std::string, bool> present;
  for (const json& input : shown["inputs"]) present[input["path"]] = !input["digest"].is_null();
  EXPECT_EQ(present, (std::map<std::string, bool>{{header, true}, {temp / "b.h", false}}));
}

TEST_F(Cli, APrefixNamesAnEntryOnlyIfNoOtherHasIt) {
  std::map<std::string, int> seen;
  int number = 0;
  while (seen.emplace(numbered(number).hex().substr(0, 4), number).second) ++number;
  const Key first = numbered(number);
  const std::string prefix = first.hex().substr(0, 4);
  put(first);
  std::string upper = prefix;
  for (char& digit : upper) digit = static_cast<char>(std::toupper(digit));
  EXPECT_EQ(report({"show", upper})["key"], first.hex());

  const Key second = numbered(seen[prefix]);
  put(second);
  expect_refusal({"show", prefix}, 1, first.hex());
  expect_refusal({"rm", prefix}, 1, second.hex());
  EXPECT_TRUE(has(first) && has(second));
}

TEST_F(Cli, NoByteOfANameReachesTheTerminalOrBreaksTheJson) {
  const std::string name = "\x1b[2J\n\"\xc2\x9b\xff";
  const Key key(name, {{name, name}});
  dir = temp / name;
  environment = {"HOTSTART_DIR=" + dir.native(), "HOTSTART_SALT=" + name};
  put(key, Files{{name, "code"}}.depends_on_absence(temp / name / name));
  const auto is_plain = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  for (Words words : std::vector<Words>{{"stats"}, {"ls"}, {"show", key.hex()}, {"config"}}) {
    const std::string text = hotstart(words).out;
    EXPECT_THAT(text, HasSubstr(R"(\x1b[2J\x0a"\xc2\x9b\xff)"));
    words.emplace_back("--json");
    const std::string document = hotstart(words).out;
    EXPECT_TRUE(json::accept(document));
    EXPECT_TRUE(std::ranges::all_of(text + document, is_plain)) << words[0];
  }
  EXPECT_EQ(report({"ls"})["entries"][0]["name"], "\x1b[2J\n\"\u009b\ufffd");
  EXPECT_TRUE(std::ranges::all_of(hotstart({"rm", name}).err + hotstart({name}).err, is_plain));
}

TEST_F(Cli, VerifyFindsDamageAndRepairRemovesOnlyThat) {
  for (int number = 0; number < 3; ++number) put(numbered(number));
  EXPECT_EQ(report({"verify"})["checked"], 3);
  std::string bytes = test::read_file(file_of(numbered(0)));
  bytes.back() ^= 1;
  test::write_file(file_of(numbered(0)), bytes);
  test::write_file(file_of(numbered(1)), "");

  EXPECT_EQ(report({"verify"}, 1)["damaged"], 2);
  EXPECT_THAT(hotstart({"verify"}).err, HasSubstr("--repair"));
  EXPECT_THAT(hotstart({"ls"}).err, HasSubstr("damaged"));
  EXPECT_EQ(report({"ls"})["entries"].size(), 3);
  expect_refusal({"show", numbered(1).hex()}, 1, "is damaged");

  EXPECT_EQ(report({"verify", "--repair"})["removed"], 2);
  EXPECT_EQ(report({"verify"})["checked"], 1);
  EXPECT_TRUE(has(numbered(2)));
}

TEST_F(Cli, GcDoesWhatItsDryRunSaid) {
  for (int number = 0; number < 5; ++number) put(numbered(number));
  EXPECT_EQ(report({"gc"})["removed"], 0);
  environment.emplace_back("HOTSTART_MAX_ENTRIES=2");
  const json planned = report({"gc", "--dry-run"});
  EXPECT_EQ(planned["removed"], 3);
  EXPECT_EQ(report({"gc"}), planned);
  EXPECT_EQ(report({"ls"})["entries"].size(), 2);
  EXPECT_EQ(report({"stats"})["bytes"], planned["bytes"]);
}

TEST_F(Cli, RmRemovesAllOfItsKeysOrNone) {
  for (int number = 0; number < 3; ++number) put(numbered(number));
  expect_refusal({"rm", numbered(0).hex(), numbered(7).hex()}, 1, numbered(7).hex());
  EXPECT_TRUE(has(numbered(0)));
  const std::string first = numbered(0).hex();
  EXPECT_EQ(report({"rm", first, numbered(1).hex(), first.substr(0, 7)})["removed"], 2);
  EXPECT_EQ(report({"stats"})["entries"], 1);
  EXPECT_TRUE(has(numbered(2)));
}

TEST_F(Cli, ClearRemovesEntriesAndCountsButNoForeignFile) {
  put(numbered(1));
  ASSERT_TRUE(has(numbered(1)));
  const fs::path near = test::write_file(file_of(numbered(1)).parent_path() / "notes.txt", "mine");
  const fs::path top = test::write_file(dir / "notes.txt", "mine");
  EXPECT_EQ(report({"clear"})["removed"], 1);
  const json stats = report({"stats"});
  for (const char* name : {"entries", "bytes", "hits"}) EXPECT_EQ(stats[name], 0) << name;
  EXPECT_TRUE(fs::exists(near) && fs::exists(top));
}

TEST_F(Cli, ReadonlyRefusesEveryRemoval) {
  put(numbered(1));
  environment.emplace_back("HOTSTART_READONLY=1");
  for (const Words& words :
       std::vector<Words>{{"rm", numbered(1).hex()}, {"gc"}, {"clear"}, {"verify", "--repair"}}) {
    expect_refusal(words, 1, "readonly");
  }
  EXPECT_EQ(report({"gc", "--dry-run"})["entries"], 1);
}

TEST_F(Cli, AFileInPlaceOfTheDirectoryIsAFailure) {
  test::write_file(dir, "mine");
  expect_refusal({"stats"}, 1, dir.native() + " is no directory");
}

TEST_F(Cli, ConfigTellsWhereEachSettingCameFrom) {
  const fs::path file = test::write_file(temp / "my.toml", "lease = '5s'\nmax_size = '1GiB'\n");
  environment = {"HOTSTART_CONFIG=" + file.native(), "HOTSTART_MAX_SIZE=2 gib",
                 "HOTSTART_MAXWAIT=1", "XDG_CACHE_HOME=" + dir.native()};
  const json config = report({"config"});
  std::map<std::string, json> rows;
  for (const json& row : config["settings"]) rows[row["name"]] = {row["value"], row["origin"]};
  EXPECT_EQ(rows["dir"], json({(dir / "hotstart").native(), "default"}));
  EXPECT_EQ(rows["max_size"], json({"2GiB", "HOTSTART_MAX_SIZE"}));
  EXPECT_EQ(rows["lease"], json({"5s", file.native()}));
  EXPECT_EQ(rows["salt"], json({nullptr, "default"}));
  EXPECT_THAT(hotstart({"config"}).err, HasSubstr("the nearest is HOTSTART_MAX_WAIT"));
}

TEST_F(Cli, OutputThatCannotBeWrittenIsAFailure) {
  const os::Outcome outcome =
      os::run({.words = {"sh", "-c", R"("$0" stats --json >/dev/full)", HOTSTART_CLI}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output"));
}

}  // namespace
}  // namespace hotstart
