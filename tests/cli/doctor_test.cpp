#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <future>
#include <set>

#include "base/os/identity.hpp"
#include "cli/doctor_text.hpp"
#include "hotstart/cache.hpp"
#include "insight/doctor/checks.hpp"
#include "insight/doctor/diagnosis.hpp"
#include "support/child.hpp"
#include "support/faults.hpp"
#include "support/workspace.hpp"

namespace hotstart::doctor {
namespace {

using testing::HasSubstr;

class Doctor : public test::Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    set_variable("HOTSTART_DIR", path("cache"));
    set_variable("HOTSTART_MAX_SIZE", "1MiB");
    set_variable("HOTSTART_MAX_ENTRIES", "100");
  }

  /// Checks what holds for every finding, and returns those of one topic.
  static std::vector<Finding> examine(std::string_view topic) {
    std::vector<Finding> found;
    diagnose(
        "/nonexistent/python", [](const settings::Config& /*config*/) {},
        [&](const Section& section) {
          for (const Finding& finding : section.findings) {
            EXPECT_TRUE(finding.level < Level::warning || !finding.fix.empty()) << finding.text;
            if (section.topic == topic) found.push_back(finding);
          }
        });
    return found;
  }

  static Finding expect(std::string_view topic, std::string_view check, Level level,
                        const std::string& text) {
    const std::vector<Finding> all = examine(topic);
    const auto found = std::ranges::find(all, check, &Finding::check);
    Finding finding = found != all.end() ? *found : Finding{.check = "", .text = "(not checked)"};
    EXPECT_EQ(finding.level, level) << check << ": " << finding.text;
    EXPECT_THAT(finding.text, HasSubstr(text));
    return finding;
  }

  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> all;
    for (const auto& item : std::filesystem::recursive_directory_iterator(top.path())) {
      all.insert(item.path());
    }
    return all;
  }

  void use_remote(const std::string& options = "") {
    std::filesystem::create_directory(path("remote"));
    set_variable("HOTSTART_REMOTE", "file://" + path("remote") + options);
  }
};

TEST_F(Doctor, ASoundSetUpPassesAndNothingIsLeftBehind) {
  use_remote();
  for (const bool used : {false, true}) {
    if (used) Cache().put(Key("kernel"), {{"out", std::string("code")}});
    const auto before = names();
    expect("directory", "access", Level::ok, used ? "read and written" : "made at first use");
    EXPECT_GT(expect("remote", "reach", Level::ok, "it answers in").value, 0);
    expect("remote", "write", Level::ok, "read back");
    expect("remote", "lease", Level::ok, "a second one refused");
    expect("leases", "none", Level::ok, "nothing");
    EXPECT_EQ(names(), before);
  }
}

TEST_F(Doctor, ABadSettingIsAFailureAndAMistypedOneAWarning) {
  set_variable("HOTSTART_REMOTES", "file:///x");
  expect("settings", "names", Level::warning, "the nearest is HOTSTART_REMOTE");
  set_variable("HOTSTART_DISABLE", "yes");
  expect("settings", "disable", Level::warning, "every call compiles");
  set_variable("HOTSTART_SIGNING_KEY", write("key", "no key"));
  expect("settings", "signing_key", Level::failure, "holds no secret key");
  set_variable("HOTSTART_LEASE", "soon");
  expect("settings", "values", Level::failure, "(from HOTSTART_LEASE)");
}

TEST_F(Doctor, ADirectoryThatCannotBeUsedIsAFailure) {
  test::Faults faults;
  faults.fail(os::Call::write, EDQUOT);
  EXPECT_THAT(expect("directory", "access", Level::failure, "quota").fix, HasSubstr("Free some"));
  EXPECT_TRUE(names().empty());
  faults.heal();
  write("cache", "mine");
  expect("directory", "access", Level::failure, "is no directory");
  set_variable("HOTSTART_DIR", path("cache/below"));
  expect("directory", "access", Level::failure, path("cache") + " is no directory");
}

TEST_F(Doctor, TheFixForLooseRightsIsACommandThatWorks) {
  const std::string dir = path("it's $(a) cache");
  set_variable("HOTSTART_DIR", dir);
  std::filesystem::create_directory(dir);
  ASSERT_EQ(::chmod(dir.c_str(), 0707), 0);
  shell(expect("directory", "rights", Level::failure, "every user can write").fix);
  expect("directory", "rights", Level::ok, "0705");
  set_variable("HOTSTART_SHARED", "on");
  shell(expect("directory", "rights", Level::warning, "the group cannot write").fix);
  expect("directory", "rights", Level::ok, "2775");
  set_variable("HOTSTART_SHARED", "off");
  expect("directory", "rights", Level::warning, "shared is off");
}

TEST_F(Doctor, ABudgetBeyondTheDiskIsAWarning) {
  EXPECT_GT(expect("directory", "space", Level::ok, "at most 1.0 MiB").value, 1 << 20);
  set_variable("HOTSTART_MAX_SIZE", "1000000TB");
  expect("directory", "space", Level::warning, "will fill before anything is evicted");
}

TEST_F(Doctor, TellsOfNoexecAndOfANetworkFileSystem) {
  std::string type = shell("df --output=fstype . | tail -n 1 | tr -d ' \\n'");
  if (type == "-") type = "an unknown file system";  // No mount holds the root of a chroot.
  test::Faults faults;
  faults.pretend_noexec(path("cache"));
  faults.pretend_network();
  expect("directory", "noexec", Level::warning, "mounted noexec");
  expect("directory", "file_system", Level::note, "it is on " + type + ", which may be remote");
}

TEST_F(Doctor, ARemoteThatIsMissingIsNotMade) {
  set_variable("HOTSTART_REMOTE", "file://" + path("unmounted"));
  expect("remote", "reach", Level::warning, "no such directory");
  set_variable("HOTSTART_REMOTE", "file://" + path("unmounted") + "?readonly");
  expect("remote", "reach", Level::failure, "no such directory");
  set_variable("HOTSTART_REMOTE", path("kernels.hotpack"));
  expect("remote", "reach", Level::failure, "cannot open the pack: No such file");
  EXPECT_TRUE(names().empty());
}

TEST_F(Doctor, ARemoteThatRefusesWritesFailsUnlessItIsOnlyRead) {
  use_remote();
  test::Faults faults;
  faults.fail(os::Call::write, EROFS);
  EXPECT_THAT(expect("remote", "write", Level::failure, "Read-only").fix, HasSubstr("?readonly"));
  EXPECT_EQ(names().size(), 1U);
  use_remote("?readonly");
  expect("remote", "write", Level::note, "as its URL says");
  use_remote();
  set_variable("HOTSTART_TRUSTED_KEYS", "ed25519:" + std::string(64, '1'));
  expect("remote", "write", Level::note, "signing_key is not");
}

TEST_F(Doctor, NamesTheHolderOfEachLease) {
  use_remote();
  const Key key("slow");
  test::SharedCounter started;
  test::Child holder([&] {
    Cache().get_or_compile(key, [&]() -> Files {
      started.add();
      started.await(2);
      return {};
    });
  });
  started.await();
  const std::string who = "process " + std::to_string(holder.pid()) + " on " + os::host_name();
  const std::string what = who + " is compiling " + key.hex().substr(0, 12) + " in ";
  const std::vector<Finding> held = examine("leases");
  ASSERT_EQ(held.size(), 2U);
  EXPECT_EQ(held[0].text, what + path("cache"));
  EXPECT_EQ(held[1].text, what + "file://" + path("remote"));

  holder.suspend();
  test::Faults faults;
  faults.advance_clocks(std::chrono::minutes(10));
  expect("leases", "silent", Level::warning, "silent for 10 min");
  holder.kill();
  expect("leases", "abandoned", Level::note, who + " died");
}

TEST_F(Doctor, APythonThatHangsIsEndedAndNamed) {
  for (const std::string closing : {"", ">&- 2>&-"}) {
    test::Faults faults;
    const std::string python = write_script("python", "touch started; exec sleep 600 " + closing);
    auto checked = std::async(std::launch::async, check_frameworks, python);
    test::await([&] { return std::filesystem::remove(top / "started"); });
    test::await([&] {
      faults.advance_clocks(std::chrono::minutes(11));
      return checked.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
    });
    const Finding finding = checked.get().findings.at(0);
    EXPECT_EQ(finding.level, Level::failure);
    EXPECT_THAT(finding.text, HasSubstr("had not finished after 10 min"));
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  }
}

TEST_F(Doctor, TextThatCameFromOutsideCannotActOnTheTerminal) {
  const Section section{"remote", "a\x1b[2J", {{Level::failure, "reach", "b\nok", "c\r"}}};
  EXPECT_EQ(cli::as_text(section),
            "Remote a\\x1b[2J\n  failure  b\\x0aok\n           Fix: c\\x0d\n");
}

}  // namespace
}  // namespace hotstart::doctor
