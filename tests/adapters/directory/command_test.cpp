// The real command line. In each shell, `$RUN` is `hotstart run --dir TOOL`.

#include <gmock/gmock.h>

#include <csignal>
#include <map>

#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

class RunDirTest : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    set_variable("HOTSTART_DIR", path("cache"));
    set_variable("HOTSTART", HOTSTART_CLI);
    set_variable("RUN", HOTSTART_CLI " run --dir TOOL");
    set_variable("TOOL", std::nullopt);
    // An environment of its own, so that the machine's Python is not looked at.
    write_script("env/bin/python3", "");
    put_first_on_path("env/bin");
  }

  static os::Outcome attempt(const std::string& line) { return os::run({{"sh", "-c", line}}); }
  static std::string listed(const std::string& options = {}) {
    return shell("$RUN " + options + " -- sh -c 'ls $TOOL'");
  }
  /// The files that the cache has, without any that only this host's directory does.
  static std::string published(const std::string& options = {}) {
    return shell("$HOTSTART gc > /dev/null; $RUN " + options +
                 " -- sh -c 'cd $TOOL; find * -type f 2> /dev/null | sort'");
  }
};

TEST_F(RunDirTest, GivesEachVariableAStablePathAndSaysWhatItDid) {
  const std::string line =
      "$RUN --dir OTHER --dir TOOL -- sh -c 'echo $TOOL $OTHER; "
      "test -e $TOOL/a || echo 1 > $TOOL/a'";
  const os::Outcome cold = attempt(line);
  shell("$HOTSTART gc; test -z \"$(ls cache/v1/directories)\"");
  const os::Outcome warm = attempt(line);

  EXPECT_THAT(cold.out, ::testing::StartsWith(path("cache/v1/directories/TOOL-")));
  EXPECT_EQ(warm.out, cold.out);
  EXPECT_THAT(cold.err, ::testing::StartsWith("hotstart: OTHER: 0 files restored, 0 published\n"
                                              "hotstart: TOOL: 0 files restored, 1 published\n"));
  EXPECT_THAT(warm.err, ::testing::HasSubstr("TOOL: 1 file restored, 0 published\n"));
  EXPECT_EQ(attempt("$RUN --quiet -- true").err, "");
}

TEST_F(RunDirTest, IsScopedByLabelAndByPackages) {
  const std::string site = "env/lib/python3.11/site-packages/";
  write(site + "tool-1.0.dist-info/METADATA", "");
  shell("$RUN -- sh -c 'echo 1 > $TOOL/a'");

  EXPECT_EQ(listed("--label other"), "");
  shell("cd " + site + "; mv tool-1.0.dist-info tool-1.1.dist-info");
  EXPECT_EQ(listed(), "");
  shell("cd " + site + "; mv tool-1.1.dist-info tool-1.0.dist-info");
  shell("mv env moved");
  put_first_on_path("moved/bin");
  EXPECT_EQ(listed(), "a\n");
  write("moved/conda-meta/cuda-nvcc-12.4-0.json", "");
  EXPECT_EQ(listed(), "");
}

TEST_F(RunDirTest, ALabelsPackHoldsTheFilesAndAddsToAnOlderListing) {
  set_variable("HOTSTART_SALT", "pepper");
  shell(R"sh(
    $RUN --label other -- sh -c 'echo 0 > $TOOL/foreign'
    $RUN --label job -- sh -c 'echo 1 > $TOOL/a'
    $HOTSTART export first.hotpack --label job
    $RUN --label job -- sh -c 'echo 2 > $TOOL/b'
    $HOTSTART export second.hotpack --label job)sh");

  set_variable("HOTSTART_DIR", path("elsewhere"));
  shell("$HOTSTART import first.hotpack");
  EXPECT_EQ(listed("--label other"), "");
  EXPECT_EQ(shell("$RUN --label job -- sh -c 'echo 3 > $TOOL/c; cd $TOOL; echo *'"), "a c\n");
  shell("$HOTSTART import second.hotpack");
  EXPECT_EQ(listed("--label job"), "a\nb\nc\n");
}

TEST_F(RunDirTest, APushOfALabelAddsToTheRemotesListing) {
  shell(R"sh(
    for name in a b; do
      export HOTSTART_DIR=$PWD/$name
      $RUN --label job -- sh -c "echo $name > \$TOOL/$name"
      $HOTSTART push --label job --remote file://$PWD/share
    done)sh");
  shell("$HOTSTART pull --label job --remote file://$PWD/share");
  EXPECT_EQ(listed("--label job"), "a\nb\n");
}

TEST_F(RunDirTest, LooksAtThePackagesOfAScriptsOwnPython) {
  shell("mkdir -p venv/bin; ln -s /bin/sh venv/bin/python; touch venv/pyvenv.cfg");
  write("serve", "#!" + path("venv/bin/python") + "\nls $TOOL; echo 1 > $TOOL/a\n");
  shell("chmod +x serve; $RUN -- ./serve");
  EXPECT_EQ(shell("$RUN -- ./serve"), "a\n");
  write("venv/lib/python3.12/site-packages/tool-1.0.dist-info/METADATA", "");
  EXPECT_EQ(shell("$RUN -- ./serve"), "");
}

TEST_F(RunDirTest, AsksAShimWhichPythonItStandsFor) {
  write_script("manager/shims/python3", "echo " + path("chosen"));
  put_first_on_path("manager/shims");
  shell("$RUN -- sh -c 'echo 1 > $TOOL/a'");
  write("chosen/lib/python3.12/site-packages/tool-1.0.dist-info/METADATA", "");
  EXPECT_EQ(listed(), "");
}

TEST_F(RunDirTest, FollowsTheChoiceOfPyenvWithoutRunningIt) {
  write_script("pyenv/shims/python3", "touch " + path("asked"));
  put_first_on_path("pyenv/shims");
  set_variable("PYENV_VERSION", std::nullopt);
  set_variable("PYENV_DIR", std::nullopt);
  for (const char* version : {"3.11", "3.12"}) {
    const std::string prefix = std::string("pyenv/versions/").append(version);
    write(prefix + "/bin/python3", "");
    write(prefix + "/lib/python3/site-packages/tool-" + version + ".dist-info/METADATA", "");
  }
  write("pyenv/version", "3.11\n");
  shell("$RUN -- sh -c 'echo 1 > $TOOL/a'");

  write(".python-version", "3.12\n");
  EXPECT_EQ(shell("mkdir below; cd below; $RUN -- sh -c 'ls $TOOL'"), "");
  set_variable("PYENV_VERSION", "3.11:3.12");
  EXPECT_EQ(listed(), "a\n");
  EXPECT_FALSE(std::filesystem::exists(top / "asked"));
}

TEST_F(RunDirTest, PassesOnTheStatusAndPublishesNothingThatAFailureMayHaveCut) {
  shell("$RUN -- sh -c 'echo 1 > $TOOL/whole'");
  EXPECT_EQ(attempt("$RUN -- sh -c 'echo ha > $TOOL/abandoned; exit 3'").status, 3);
  EXPECT_EQ(attempt("exec $RUN -- sh -c 'exec > $TOOL/half; echo ha; kill -9 $$'").signal, SIGKILL);
  EXPECT_EQ(attempt("$RUN -- sh -c 'exec > $TOOL/reported; echo ha; exit 137'").status, 137);
  EXPECT_EQ(listed(), "whole\n");
}

TEST_F(RunDirTest, WhatAKilledWriterLeftIsNotPublishedThoughTheJobGoesOn) {
  write_script("dies", "echo ha; kill -9 $$");
  const std::map<std::string, std::string> writers{
      {"a child", "sh -c 'exec ./dies > $TOOL/half'"},
      {"a child that the command opened the file for", "./dies > $TOOL/half"},
      {"a child that wrote nothing", "exec 3> $TOOL/half; sh -c 'kill -9 $$'; exec 3>&-"},
      {"a child between two steps", "sh -c 'echo ha >> $TOOL/half; kill -9 $$'"},
      {"a child that gives up", "(echo ha > $TOOL/half; exit 1)"},
      {"a child in a new folder", "sh -c 'mkdir -p $TOOL/a/b; exec ./dies > $TOOL/a/b/half'"},
      {"a child whose folder is then marked done",
       "mkdir $TOOL/a; ./dies > $TOOL/a/half; touch done; mv done $TOOL/a"},
      {"a child that goes on after a rename",
       "sh -c 'exec > $TOOL/x.tmp; mv $TOOL/x.tmp $TOOL/half; exec ./dies'"},
      {"an orphan",
       "mkfifo in out; (sh -c 'exec 3> out; read go < in; exec ./dies > $TOOL/half' &);"
       "exec 4< out; echo > in; read end <&4"},
      {"a child of another job", "$RUN -- sh -c './dies > $TOOL/half; true'"}};
  for (const auto& [who, writer] : writers) {
    set_variable("HOTSTART_SALT", who);
    write_script("job", writer + "\necho 1 > $TOOL/w.tmp; mv $TOOL/w.tmp $TOOL/whole");
    EXPECT_THAT(attempt("$RUN -- ./job").err, ::testing::HasSubstr("kept on this host")) << who;
    shell("$RUN -- true");
    EXPECT_EQ(published(), "whole\n") << who;
  }
}

TEST_F(RunDirTest, AHalfWrittenFileIsNotPublishedByAServerOrByItsNeighbour) {
  write_script("server", R"sh(
    sh -c 'exec > $TOOL/half; echo ha; kill -9 $$'
    echo 1 > $TOOL/w.tmp; mv $TOOL/w.tmp $TOOL/whole
    until $HOTSTART ls | grep -q 'directory$'; do sleep 0.2; done)sh");
  shell(R"sh(
    mkfifo ready gate
    $RUN -- sh -c 'echo > ready; read go < gate' &
    read go < ready; $RUN -- ./server; echo > gate; wait)sh");
  EXPECT_EQ(published(), "whole\n");
}

TEST_F(RunDirTest, AFolderThatAChildFillsAndRenamesIsPublished) {
  // The watch on a new folder may come late, so the job waits until something has been published.
  write_script("job", R"sh(
    mkdir $TOOL/tmp; touch mark; mv mark $TOOL
    until $HOTSTART ls | grep -q 'directory$'; do sleep 0.2; done
    cp job $TOOL/tmp/kernel; mv $TOOL/tmp $TOOL/a)sh");
  shell("$RUN -- ./job");
  EXPECT_EQ(published(), "a/kernel\nmark\n");
}

TEST_F(RunDirTest, AFileInDoubtStaysOnItsHostUntilAJobFails) {
  shell("$RUN -- sh -c '(echo 1 > $TOOL/a); true'");
  EXPECT_EQ(listed(), "a\n");
  EXPECT_EQ(attempt("$RUN -- false").status, 1);
  EXPECT_EQ(listed(), "");
}

TEST_F(RunDirTest, TrustedWritesReachOnlyTheJobsThatTrustThem) {
  shell("$RUN --trust-writes -- sh -c '(echo 1 > $TOOL/a); true'");
  EXPECT_EQ(published("--trust-writes"), "a\n");
  EXPECT_EQ(published(), "");
}

TEST_F(RunDirTest, HostsShareOnlyIfTheProgramsThatTheJobIsLedToAreEqual) {
  write("job.sh", "true " + path("kit/bin/translate"));
  const std::string kit = path("kit");
  for (const std::string& way :
       {"PATH=" + kit + "/bin:$PATH $RUN --", "CC='" + kit + "/bin/translate -O2' $RUN --",
        "KIT_HOME=" + kit + " $RUN --", "LD_LIBRARY_PATH=" + kit + "/lib $RUN --",
        "$RUN -- env COMPILER=" + kit + "/bin/translate", std::string("$RUN -- env A=./kit"),
        std::string("$RUN -- sh -c 'shift; exec \"$@\"' - job.sh")}) {
    set_variable("HOTSTART_SALT", way);
    const auto unpack = [&](const std::string& version) {
      shell("rm -rf kit");
      write_script("kit/bin/translate", "");
      write("kit/lib/libbackend.so.1", version);
      return shell(way + " sh -c 'test -e $TOOL/a && echo shared; echo 1 > $TOOL/a'");
    };
    EXPECT_EQ(unpack("1"), "") << way;
    EXPECT_EQ(unpack("2"), "") << way;
    EXPECT_EQ(unpack("1"), "shared\n") << way;
  }
}

TEST_F(RunDirTest, AServerPublishesWhileItRuns) {
  write_script("server", R"sh(
    echo 1 > $TOOL/kernel.tmp; mv $TOOL/kernel.tmp $TOOL/kernel
    until $HOTSTART ls | grep -q 'directory$'; do sleep 0.2; done
    kill -9 $PPID)sh");
  EXPECT_EQ(attempt("exec $RUN -- ./server").signal, SIGKILL);
  shell("rm -r cache/v1/directories");
  EXPECT_EQ(listed(), "kernel\n");
}

TEST_F(RunDirTest, AProcessThatOutlivesTheCommandKeepsItsFiles) {
  write_script("starter", "echo $TOOL; touch $TOOL/x.lock; cat gate > /dev/null 2>&1 &");
  shell(R"sh(
    mkfifo gate
    directory=$($RUN -- ./starter)
    trap 'echo > gate' EXIT
    $RUN -- true
    $HOTSTART clear
    test -e $directory/x.lock)sh");
}

TEST_F(RunDirTest, NeverTouchesTheDirectoryThatTheVariableNamed) {
  write("own/kernel", "1");
  set_variable("TOOL", path("own"));
  EXPECT_EQ(listed(), "");
  EXPECT_EQ(shell("HOTSTART_DISABLE=1 $RUN -- sh -c 'ls $TOOL'"), "kernel\n");
}

TEST_F(RunDirTest, RunsTheCommandEvenIfNoDirectoryCanBeMade) {
  write("cache/v1/directories", "a file in the way");
  const os::Outcome outcome = attempt("$RUN -- sh -c 'echo ${TOOL-unset}'");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "unset\n");
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("TOOL is left as it is: cannot"));
}

TEST_F(RunDirTest, RefusesWhatIsNoVariablesName) {
  for (const std::string name : {"''", "../up", "TOOL=/tmp", "1ST"}) {
    const os::Outcome outcome = attempt("$RUN --dir " + name + " -- echo started");
    EXPECT_EQ(outcome.status, 2) << name;
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(RunDirTest, TheToolIsGivenNoDirectoryThatAnotherUserCouldSwap) {
  shell("mkdir -m 777 cache; $RUN -- sh -c 'echo 1 > $TOOL/a'");
  EXPECT_THAT(shell("$RUN -- sh -c 'echo $TOOL'"), ::testing::Not(::testing::HasSubstr("/cache/")));
  EXPECT_EQ(listed(), "a\n");
}

}  // namespace
}  // namespace hotstart::test
