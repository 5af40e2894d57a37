// What a job's own code finds. The tool keeps `$TOOL/out`, and its only key is that name.

#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

using ::testing::HasSubstr;

class JobInputsTest : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    std::filesystem::create_directory(top / "remote");
    set_variable("HOTSTART_REMOTE", "file://" + path("remote"));
    set_variable("HOTSTART_DIR", path("cache"));
    set_variable("HOTSTART", HOTSTART_CLI);
    set_variable("NO_PTRACE", HOTSTART_NO_PTRACE);
    set_variable("RUN", HOTSTART_CLI " run --dir TOOL --");
    write_script("env/bin/python3", "");
    put_first_on_path("env/bin");
    write("a/k.c", "#include <stdio.h>\n#include <value>\nint main() { puts(VALUE); }");
    set_value("a/inc/value", "1");
    write_tool("cc -I$PWD/first -I$PWD/inc k.c -o $TOOL/tmp");
  }

  void set_value(const std::string& header, const std::string& value) {
    write(header, "#define VALUE \"" + value + "\"\n");
  }
  /// `compile` makes the program `$TOOL/tmp`.
  void write_tool(const std::string& compile) {
    write_script("a/tool", "test -e $TOOL/out || { printf 'built '\n" + compile +
                               "\nmv $TOOL/tmp $TOOL/out; }\n$TOOL/out");
  }

  std::string on_same_host(const std::string& checkout = "a", const std::string& before = {}) {
    const os::Outcome outcome =
        os::run({{"sh", "-c", "cd " + checkout + "; " + before + " $RUN ./tool"}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    said = outcome.err;
    return outcome.out;
  }
  std::string on_new_host(const std::string& checkout = "a", const std::string& before = {}) {
    shell("rm -rf cache");
    return on_same_host(checkout, before);
  }

  /// Hosts share the tool's file where `header` is the same, and only there.
  void expect_to_count(const std::string& header, const std::string& before = {}) {
    for (const char* expected : {"built 1\n", "built 2\n", "1\n"}) {
      set_value(header, std::string(expected).ends_with("1\n") ? "1" : "2");
      EXPECT_EQ(on_new_host("a", before), expected) << read_file(top / "a/tool") << said;
    }
  }

  std::string said;
};

TEST_F(JobInputsTest, AHeaderCountsHoweverTheCompilerRuns) {
  for (const std::string compile :
       {"cc -I$PWD/inc k.c -o $TOOL/tmp", "clang-19 -I$PWD/inc -xc - -o $TOOL/tmp < k.c",
        "cc -I$PWD/inc -E k.c > $TOOL/tmp.i; cc $TOOL/tmp.i -o $TOOL/tmp",
        "t=$(mktemp --suffix=.c); cp k.c $t; cc -I$PWD/inc $t -o $TOOL/tmp; rm $t",
        "t=$(mktemp -d); cp k.c $t; cc -I$PWD/inc -c $t/k.c -o $t/k.o; cc $t/k.o -o $TOOL/tmp",
        "cat k.c > g.c; cc -I$PWD/inc -c g.c; cc g.o -o $TOOL/tmp; rm g.c g.o",
        "t=$(mktemp -d); ln -s $PWD/inc $t/i; cc -I$t/i k.c -o $TOOL/tmp; rm -r $t",
        "t=$(mktemp -d); ln -s $PWD/inc $t/i; cc -I$t/i k.c -o $TOOL/tmp",
        "cc -fno-such-flag k.c 2> /dev/null; cc -I$PWD/inc k.c -o $TOOL/tmp",
        "HOTSTART_ADAPTERS_OFF=compilers cc -I$PWD/inc k.c -o $TOOL/tmp",
        "$NO_PTRACE cc -I$PWD/inc k.c -o $TOOL/tmp",
        "$HOTSTART exec cc -I$PWD/inc k.c -o $TOOL/tmp"}) {
    set_variable("HOTSTART_SALT", compile);
    write_tool(compile);
    expect_to_count("a/inc/value");
  }
}

TEST_F(JobInputsTest, SoDoesOneThatTarCopies) {
  write("a/k.c", "#include <stdio.h>\n#include \"v.h\"\nint main() { puts(VALUE); }");
  write_tool("t=$(mktemp -d); tar cf - k.c v.h | tar xf - -C $t; cc $t/k.c -o $TOOL/tmp");
  expect_to_count("a/v.h");
}

TEST_F(JobInputsTest, AFileThatIsOpenedAgainAndAgainIsToldOnce) {
  write_script("a/tool", "for i in $(seq 5000); do : < k.c; done; wc -c < $TOOL.uses");
  EXPECT_LT(std::stoi(on_new_host()), 5000);
}

TEST_F(JobInputsTest, AJobThatLooksForTooManySourcesLeavesNoLog) {
  write_script("a/tool",
               "for i in $(seq 51000); do test -e $i.h; done; test -e $TOOL.uses || echo none");
  EXPECT_EQ(on_new_host(), "none\n");
}

TEST_F(JobInputsTest, SoItDoesIfTheCompileWasAHit) {
  shell("cd a; " HOTSTART_CLI " run --dir TOOL -- sh -c './tool; rm $TOOL/out'");
  EXPECT_EQ(on_new_host(), "built 1\n");
  EXPECT_THAT(said, HasSubstr("1 hit"));
  EXPECT_EQ(on_new_host(), "1\n");
  set_value("a/inc/value", "2");
  EXPECT_EQ(on_new_host(), "built 2\n");
  EXPECT_THAT(said, HasSubstr("inc/value has changed"));
}

TEST_F(JobInputsTest, SoDoesOneOutsideTheCheckoutOrNewlyInTheWay) {
  write_tool("cc -I$PWD/first --sysroot=/ -isystem $PWD/../system k.c -o $TOOL/tmp");
  expect_to_count("system/value");
  set_value("a/first/value", "3");
  EXPECT_EQ(on_new_host(), "built 3\n");
}

TEST_F(JobInputsTest, ACheckoutMayMoveAndIsCheckedAgainstItsOwnFiles) {
  on_new_host();
  shell("cp -r a b");
  EXPECT_EQ(on_new_host("b"), "1\n") << said;
  set_value("b/inc/value", "2");
  EXPECT_EQ(on_new_host("b"), "built 2\n");
  EXPECT_EQ(on_same_host("a"), "1\n");
}

TEST_F(JobInputsTest, SoIsOneThatTheJobFindsFromItsScript) {
  write_tool("d=$(dirname $0); cc -I$d/inc $d/k.c -o $TOOL/tmp");
  shell("cp -r a b; mkdir work");
  set_value("b/inc/value", "2");
  EXPECT_EQ(shell("cd work; $RUN " + path("a/tool")), "built 1\n");
  EXPECT_EQ(shell("cd work; $RUN " + path("b/tool")), "built 2\n");
}

TEST_F(JobInputsTest, ACopyThatStillLeadsToTheOriginalIsCheckedAgainstThat) {
  write_tool("cc -I" + path("a/inc") + " k.c -o $TOOL/tmp");
  on_new_host();
  shell("cp -r a b");
  set_value("a/inc/value", "2");
  EXPECT_EQ(on_new_host("b"), "built 2\n");
}

TEST_F(JobInputsTest, ACompilerThatASettingsFileNamesCountsAndSoDoesThatChoice) {
  write_tool(". ./settings; $compiler k.c -o $TOOL/tmp");
  write("a/k.c", "#include <stdio.h>\nint main() { puts(VALUE); }");
  const auto unpack = [&](const std::string& kit, const std::string& value) {
    return write_script(kit + "/translate", "exec cc -DVALUE='\"" + value + "\"' \"$@\"");
  };
  write("a/settings", "compiler=" + unpack("one", "1"));
  EXPECT_EQ(on_new_host(), "built 1\n");
  EXPECT_EQ(on_new_host(), "1\n");
  unpack("one", "2");
  EXPECT_EQ(on_new_host(), "built 2\n");
  write("a/settings", "compiler=" + unpack("other", "3"));
  EXPECT_EQ(on_new_host(), "built 3\n");
}

TEST_F(JobInputsTest, OtherFilesThatTheJobReadsDoNotCount) {
  write_tool("cat rates.yaml > /dev/null; cc -I$PWD/inc k.c -o $TOOL/tmp");
  write("a/rates.yaml", "rate: 1");
  on_new_host();
  write("a/rates.yaml", "rate: 2");
  EXPECT_EQ(on_new_host(), "1\n");
}

TEST_F(JobInputsTest, AFileInheritsTheConditionsOfThoseThatTheJobFound) {
  on_new_host();
  write_script("a/copy", "cp $TOOL/out $TOOL/tmp; mv $TOOL/tmp $TOOL/copy");
  EXPECT_EQ(shell("cd a; $RUN ./copy; $RUN sh -c 'ls $TOOL'"), "copy\nout\n");
  set_value("a/inc/value", "2");
  EXPECT_EQ(shell("cd a; $RUN sh -c 'ls $TOOL'"), "");
}

TEST_F(JobInputsTest, AFileThatStayedOnItsHostGoesWhenAnInputChanges) {
  write_script("a/tool",
               "test -e $TOOL/out || { printf 'built '; cc -I$PWD/inc -xc - -o $TOOL/out < k.c; }\n"
               "$TOOL/out");
  EXPECT_EQ(on_same_host(), "built 1\n");
  EXPECT_THAT(said, HasSubstr("1 kept on this host"));
  EXPECT_EQ(on_same_host(), "1\n");
  EXPECT_EQ(on_same_host(), "1\n");
  set_value("a/inc/value", "2");
  EXPECT_EQ(on_same_host(), "built 2\n");
}

TEST_F(JobInputsTest, NothingIsPublishedIfTheyAreInDoubt) {
  const std::string compile = "cc -I$PWD/inc k.c -o $TOOL/tmp";
  for (const auto& [line, why] : std::map<std::string, std::string>{
           {"CCACHE_DIR=$PWD/../ccache ccache " + compile, "ccache does not say"},
           {"setpriv " + compile, "put hotstart run behind it"},
           {compile + "; sleep 0.05; echo >> inc/value", "inc/value"},
           {"(ulimit -f 0; cat k.c > /dev/null); " + compile, "could not all say"}}) {
    write_tool(line);
    EXPECT_EQ(on_same_host(), "built 1\n");
    EXPECT_THAT(said, HasSubstr("0 published, 1 kept on this host: "));
    EXPECT_THAT(said, HasSubstr(why));
  }
}

TEST_F(JobInputsTest, NorIsWhatAToolWritesThatHasLostTheLibrary) {
  write_tool("export LD_PRELOAD=; cc -I$PWD/inc k.c -o $TOOL/tmp");
  EXPECT_EQ(on_new_host(), "built 1\n");
  EXPECT_THAT(said, HasSubstr("the writer of out did not say what it used"));
  set_value("a/inc/value", "2");
  EXPECT_EQ(on_new_host(), "built 2\n");
}

TEST_F(JobInputsTest, JobsThatRunAtOnceWithOtherInputsDoNotShareADirectory) {
  shell("cp -r a b; mkfifo ready gate");
  set_value("b/inc/value", "2");
  EXPECT_EQ(shell(R"sh(
    cd a; $RUN sh -c './tool; echo > ../ready; read go < ../gate' &
    read go < ../ready; trap 'echo > ../gate; wait' EXIT
    $RUN ./tool; (cd ../b; $RUN ./tool)
    echo '#define VALUE "3"' > inc/value; $RUN ./tool)sh"),
            "built 1\n1\nbuilt 2\nbuilt 3\n");
}

TEST_F(JobInputsTest, MakeBuildsASourceThatIsDatedToTimeZero) {
  write("a/Makefile", "$(TOOL)/out: source; @cp source $@.tmp; mv $@.tmp $@\n");
  write_script("a/tool", "make -s; cat $TOOL/out");
  write("a/source", "old");
  EXPECT_EQ(on_new_host(), "old");
  EXPECT_THAT(said, HasSubstr("1 published"));
  shell("printf new > a/source; touch -d @0 a/source");
  EXPECT_EQ(on_new_host(), "new");
}

TEST_F(JobInputsTest, WhatAProcessOutsideTheJobWritesIsNotTakenForTheCommandsOwn) {
  write_script("job", R"sh(
    echo 1 > $TOOL/own; echo 1 > $TOOL/rewritten; echo $TOOL > ready; read go < gate)sh");
  shell(R"sh(
    mkfifo ready gate; $RUN ./job & read tool < ready
    for name in half rewritten; do sh -c "exec > $tool/$name; echo ha; kill -9 \$\$" || true; done
    echo > gate; wait)sh");
  EXPECT_EQ(shell("rm -r cache; $RUN sh -c 'ls $TOOL'"), "own\n");
}

TEST_F(JobInputsTest, AProgramWithASanitizerRunsAsEver) {
  for (const std::string kind : {"address", "thread"}) {
    shell("cd a; cc -Iinc -fsanitize=" + kind + " k.c -o tool");
    EXPECT_EQ(on_same_host("a", "setarch -R"), "1\n");
  }
}

}  // namespace
}  // namespace hotstart::test
