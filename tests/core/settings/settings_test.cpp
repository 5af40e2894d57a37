#include <gtest/gtest.h>

#include <algorithm>

#include "core/settings/config.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using settings::load_config;

class SettingsTest : public ::testing::Test {
 protected:
  settings::Config load_file(std::string_view text) {
    write_file(file, text);
    return load_config();
  }
  std::string refusal_of_file(std::string_view text) {
    return message_of<UsageError>([&] { load_file(text); });
  }

  TempDir home;
  Variable home_variable{"HOME", home.path()};
  fs::path file = write_file(home / ".config/hotstart/config.toml", "");
};

std::string origin_of(const settings::Config& config, std::string_view name) {
  return std::ranges::find(config.rows, name, &settings::Config::Row::name)->origin;
}

TEST(Units, SizesParseAsPeopleTypeThem) {
  EXPECT_EQ(settings::parse_size("10G"), 10'000'000'000U);
  EXPECT_EQ(settings::parse_size(" 10 gb "), 10'000'000'000U);
  EXPECT_EQ(settings::parse_size("1.5GiB"), 1'610'612'736U);
  EXPECT_EQ(settings::parse_size("64mi"), 67'108'864U);
  EXPECT_EQ(settings::parse_size("9007199254740993"), 9'007'199'254'740'993U);
  for (const char* const bad : {"", "G", "-1G", "1,5G", "1.500", "1..2G", ".G", "10 GB each", "1e3",
                                "99999999999T", "99999999999999999999", "99999999999.5T"}) {
    EXPECT_FALSE(settings::parse_size(bad)) << bad;
  }
}

TEST(Units, TimesParseAsPeopleTypeThem) {
  EXPECT_EQ(settings::parse_duration("30s"), 30s);
  EXPECT_EQ(settings::parse_duration("2 H"), 2h);
  EXPECT_EQ(settings::parse_duration("1.5min"), 90s);
  EXPECT_EQ(settings::parse_duration("250ms"), 250ms);
  EXPECT_EQ(settings::parse_duration("0.25"), 250ms);
  EXPECT_FALSE(settings::parse_duration("soon"));
}

TEST_F(SettingsTest, HasTheDocumentedDefaults) {
  std::string shown;
  for (const auto& row : load_config().rows) shown += std::string(row.name) + "=" + row.value + " ";
  EXPECT_EQ(
      shown,
      "dir= max_size=10GiB max_entries=200000 memory_size=256MiB remote= lease=30s max_wait=2h "
      "timeout=2s readonly=off shared=off disable=off salt= require_hit=off audit=0 "
      "numba_cache_all=on adapters_off= "
      "signing_key= trusted_keys= log=warning ");
}

TEST_F(SettingsTest, ArgumentBeatsVariableBeatsFileBeatsDefault) {
  write_file(file, "max_size = '1k'\nmax_entries = 1\nlease = 1.5\nsalt = 'file'\n");
  const Variable size("HOTSTART_MAX_SIZE", "2k");
  const Variable entries("HOTSTART_MAX_ENTRIES", " 2 ");
  const Variable empty("HOTSTART_SALT", "");
  const auto config = load_config({.max_size = 3000});
  EXPECT_EQ(config.max_size, 3000U);
  EXPECT_EQ(config.max_entries, 2U);
  EXPECT_EQ(config.lease, 1500ms);
  EXPECT_EQ(config.salt, "file");
  EXPECT_EQ(origin_of(config, "max_size"), "argument");
  EXPECT_EQ(origin_of(config, "max_entries"), "HOTSTART_MAX_ENTRIES");
  EXPECT_EQ(origin_of(config, "lease"), file);
  EXPECT_EQ(origin_of(config, "max_wait"), "default");
}

TEST_F(SettingsTest, FindsTheFileByVariableButNeverInTheWorkingDirectory) {
  write_file(file, "salt = 'home'");
  write_file(home / "xdg/hotstart/config.toml", "salt = 'xdg'");
  const fs::path start = fs::current_path();
  fs::current_path(home.path());
  {
    const Variable relative("XDG_CONFIG_HOME", "xdg");
    EXPECT_EQ(load_config().salt, "home");
  }
  fs::current_path(start);
  const Variable xdg("XDG_CONFIG_HOME", home / "xdg");
  EXPECT_EQ(load_config().salt, "xdg");
  const Variable chosen("HOTSTART_CONFIG", write_file(home / "mine.toml", "salt = 'mine'"));
  EXPECT_EQ(load_config().salt, "mine");
  fs::remove(home / "mine.toml");
  EXPECT_TRUE(has(message_of<UsageError>([] { load_config(); }), "mine.toml"));
}

TEST_F(SettingsTest, ReadsAFileAsEditorsSaveIt) {
  const auto config = load_file(
      "\xEF\xBB\xBF# ours\r\ndir = '~/kernels'\r\nshared = ' YES '\r\nreadonly = true\r\nlog = "
      "'Debug'\r\n"
      "remote = ['file:///a%20b?readonly', 'file:///c?readonly']\r\n");
  EXPECT_EQ(config.dir, home / "kernels");
  EXPECT_TRUE(config.shared && config.readonly);
  EXPECT_EQ(config.log, LogLevel::debug);
  ASSERT_EQ(config.remotes.size(), 2U);
  EXPECT_EQ(config.remotes[0].path + config.remotes[1].path, "/a b/c");
  EXPECT_EQ(load_file("dir = 'beside'").dir, file.parent_path() / "beside");
}

TEST_F(SettingsTest, APlainValueNeedsNoQuotes) {
  const auto config = load_file(
      "\xEF\xBB\xBF"
      "dir = ~/my kernels  # ours\r\nshared=yes\r\n\r\nreadonly = TRUE\r\nrequire_hit = on\n"
      "max_size = 1.5 gib\nlease = 45s\nremote = file:///a?ttl=3d file:///b\nlog = info");
  EXPECT_EQ(config.dir, home / "my kernels");
  EXPECT_TRUE(config.shared && config.readonly && config.require_hit);
  EXPECT_EQ(config.max_size, 1'610'612'736U);
  EXPECT_EQ(config.lease, 45s);
  EXPECT_EQ(config.remotes.size(), 2U);
  EXPECT_EQ(config.log, LogLevel::info);
  EXPECT_TRUE(has(refusal_of_file("shared = on\nlease = soon"), "'soon' for the setting lease"));
  for (const char* const line : {"salt = a#b", "salt = it's", "salt =", "salt: a", "remote = [a]",
                                 "shared = no", "colour = red"}) {
    EXPECT_TRUE(has(refusal_of_file(std::string("shared = on\n") + line), "line 2: ")) << line;
  }
}

TEST_F(SettingsTest, DeepNestingOfAnyKindIsRefused) {
  const auto repeated = [](std::string_view part) {
    std::string text;
    for (int i = 0; i < 40'000; ++i) text += part;
    return text;
  };
  const std::string name = repeated("a.") + "a";
  for (const std::string& line :
       {name + " = 1", "[" + name + "]", "[[" + name + "]]", repeated("'a' . ") + "a = 1",
        "x = {" + name + " = 1}", "x = " + repeated("["), "x = " + repeated("{a="),
        R"(x = ["\"#", '\', """a"""", {)" + name + " = 1}]"}) {
    EXPECT_TRUE(has(refusal_of_file("shared = yes # it's so\n" + line),
                    "line 2: names or values nest more than 64 deep"))
        << line.substr(0, 30);
  }
  EXPECT_EQ(
      load_file("# " + name + "\nx = [" + repeated("[1.5],") + "]\nsalt = '" + name + "'").salt,
      name);
}

TEST_F(SettingsTest, WhatTheParserDoesNotExpectIsAnErrorToo) {
  for (const char* line :
       {"[(a]", "[[=]]", "x = {(", "x = [}", "x = 1979-05-27T", "x = 0x", "caf\u00e9 = 1"}) {
    EXPECT_TRUE(has(refusal_of_file(line), "line 1")) << line;
  }
  EXPECT_EQ(load_file("salt = caf\u00e9").salt, "caf\u00e9");
}

TEST_F(SettingsTest, APastedSpaceIsASpace) {
  const auto config = load_file(
      "memory_size = '1.5\u00a0GiB'\nshared = '\u200bon\u3000'\n"
      "remote = 'file:///a\u00a0file:///caf\u00e0'\nmax_size =\u00a02\u202fG");
  EXPECT_EQ(config.memory_size, 1'610'612'736U);
  EXPECT_EQ(config.max_size, 2'000'000'000U);
  EXPECT_TRUE(config.shared);
  ASSERT_EQ(config.remotes.size(), 2U);
  EXPECT_EQ(config.remotes[1].path, "/caf\u00e0");
}

TEST_F(SettingsTest, AnEmptyValueInTheFileIsUnset) {
  const auto config = load_file("dir = ''\nmemory_size = ' '");
  EXPECT_EQ(config.dir, std::nullopt);
  EXPECT_EQ(origin_of(config, "memory_size"), "default");
}

TEST_F(SettingsTest, APathThatNoShellExpandedIsRefused) {
  EXPECT_TRUE(has(refusal_of_file("dir = '$HOME/kernels'"), "such as ~/.cache/hotstart"));
  write_file(file, "");
  const Variable quoted("HOTSTART_DIR", "\"/scratch\"");
  EXPECT_TRUE(has(message_of<UsageError>([] { load_config(); }), "(from HOTSTART_DIR)"));
}

TEST_F(SettingsTest, ABadValueNamesTheSettingItsSourceAndAValidValue) {
  EXPECT_TRUE(has(refusal_of_file("\nlease = 'soon'"),
                  "'soon' for the setting lease (from " + file.native() +
                      ", line 2): it must be a time above zero, such as 30s"));
  EXPECT_TRUE(has(refusal_of_file("\n\nmax_size = '10GiB"), "line 3"));
  EXPECT_TRUE(has(refusal_of_file("shared = [1]"), "on or off"));
  EXPECT_TRUE(has(refusal_of_file(std::string_view("\xFF\xFE"
                                                   "d\0i\0",
                                                   6)),
                  "save it as UTF-8"));
  write_file(file, "");
  EXPECT_TRUE(has(message_of<UsageError>([] { load_config({.max_size = 0}); }), "such as 10GiB"));
  EXPECT_TRUE(has(message_of<UsageError>([] { load_config({.max_wait = -1s}); }), "'-1000ms'"));
  const Variable size("HOTSTART_MAX_SIZE", "lots");
  EXPECT_TRUE(has(message_of<UsageError>([] { load_config(); }), "(from HOTSTART_MAX_SIZE)"));
}

TEST_F(SettingsTest, ASecretIsNeverShown) {
  const Variable remote("HOTSTART_REMOTE", "rediss://hunter2:hunter2@a:1/2 http://b?token=hunter2");
  const auto config = load_config();
  EXPECT_EQ(std::ranges::find(config.rows, "remote", &settings::Config::Row::name)->value,
            "rediss://***@a:1/2 http://b?token=***");
  const std::string secret = "ed25519-secret:" + std::string(64, '7');
  for (const char* const name : {"signing_key", "trusted_keys", "remote"}) {
    const std::string message = message_of<UsageError>([&] { Settings().set(name, secret); });
    EXPECT_TRUE(has(message, name));
    EXPECT_FALSE(has(message, "777"));
  }
  const std::string message =
      message_of<UsageError>([] { load_config({.remote = "s3://a redis://:hunter2@"}); });
  EXPECT_TRUE(has(message, "URL 2 has no valid host. A valid one is redis://"));
}

TEST_F(SettingsTest, AUrlIsNotTakenForADirectory) {
  const Variable dir("HOTSTART_DIR", "redis://:hunter2@cache");
  const std::string message = message_of<UsageError>([] { load_config(); });
  EXPECT_TRUE(has(message, "a URL belongs in the setting remote"));
  EXPECT_FALSE(has(message, "hunter2"));
}

TEST_F(SettingsTest, AMistypedNameGetsTheNearestOne) {
  const Variable mistyped("HOTSTART_CACHE_DIR", "/somewhere");
  const auto config = load_file("maxsize = '1G'\n[cache]\ndir = '/x'");
  ASSERT_EQ(config.warnings.size(), 3U);
  EXPECT_EQ(config.warnings[0], "HOTSTART_CACHE_DIR is not a setting; the nearest is HOTSTART_DIR");
  EXPECT_TRUE(has(config.warnings[1], "line 2: all under [cache] is ignored"));
  EXPECT_TRUE(
      has(config.warnings[2], "line 1: there is no setting 'maxsize'; the nearest is max_size"));
  EXPECT_TRUE(has(message_of<UsageError>([] { Settings().set("read_only", "1"); }), "is readonly"));
}

TEST_F(SettingsTest, WhatIsShownParsesBackToTheSameValue) {
  const auto config = load_config({.dir = "/x",
                                   .max_size = 1'500'001,
                                   .memory_size = 0,
                                   .lease = 90s,
                                   .max_wait = 1500ms,
                                   .shared = true});
  Settings again;
  for (const auto& row : config.rows) {
    if (!row.value.empty()) again.set(row.name, row.value);
  }
  EXPECT_EQ(again.max_size, 1'500'001U);
  EXPECT_EQ(again.memory_size, 0U);
  EXPECT_EQ(again.lease, 90s);
  EXPECT_EQ(again.max_wait, 1500ms);
  EXPECT_EQ(again.shared, true);
}

}  // namespace
}  // namespace hotstart::test
