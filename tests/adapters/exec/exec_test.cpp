#include <unistd.h>

#include <csignal>
#include <list>

#include "adapters/exec/fixture.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;

using Exec = ExecTest;

TEST_F(Exec, AHitRestoresOutputsWithTheirModesAndReplaysBothStreams) {
  write_tool(R"(cp in a; chmod 750 a; : > 'b c'; chmod 400 'b c'; printf 'o\0ut'; printf err >&2)");
  write("in", "content");
  for (int round = 0; round < 2; ++round) {
    const os::Outcome outcome =
        attempt("rm -f a 'b c'; $X --input in --output a --output 'b c' -- ./tool");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, std::string("o\0ut", 4));
    EXPECT_EQ(outcome.err, "err");
    EXPECT_EQ(read_file("a"), "content");
    EXPECT_EQ(shell("stat -c %a a 'b c'"), "750\n400\n");
  }
  EXPECT_EQ(runs(), 1);
}

TEST_F(Exec, ARestoreReplacesAnOutputAndNeverWritesIntoIt) {
  write_tool("echo new > out");
  shell("$D --output out -- ./tool; echo old > out");
  EXPECT_EQ(shell("exec 3< out; $D --output out -- ./tool; cat out - <&3"), "new\nold\n");
  EXPECT_EQ(shell("ls -A | grep hotstart || true"), "");
  EXPECT_EQ(runs(), 1);
}

TEST_F(Exec, AnOutputWithASecondNameIsLeftToTheCommand) {
  write_tool("echo new > out");
  shell("$D --output out -- ./tool; echo old > out; ln out other; $D --output out -- ./tool");
  EXPECT_EQ(shell("cat out other"), "new\nnew\n");
}

TEST_F(Exec, TheKeyIsTheProgramTheArgumentsTheInputsAndTheVariables) {
  write_tool("echo $# $(cat in) ${V-unset}");
  write("in", "1");
  const std::string command = " $X --input in --env V -- ./tool ";
  EXPECT_EQ(shell(command + "a b"), "2 1 unset\n");
  EXPECT_EQ(shell(command + "'a b'"), "1 1 unset\n");
  EXPECT_EQ(shell("V=" + command + "a b"), "2 1\n");
  EXPECT_EQ(shell("V=v" + command + "a b"), "2 1 v\n");
  write("in", "2");
  EXPECT_EQ(shell(command + "a b"), "2 2 unset\n");
  write("in", "1");
  EXPECT_EQ(shell("HOSTNAME=other RANK=3" + command + "a b"), "2 1 unset\n");
  EXPECT_EQ(runs(), 5);
  write_tool("echo changed");
  EXPECT_EQ(shell(command + "a b"), "changed\n");
}

TEST_F(Exec, TheWorkingDirectoryCountsOnlyIfTheResultShowsIt) {
  write_tool("if [ $1 = where ]; then readlink -f .; else cat $1; fi > out");
  write("a/in", "same");
  write("b/in", "same");
  for (const std::string directory : {"a", "b"}) {
    EXPECT_EQ(
        shell("cd " + directory + "; $X --input $PWD/in --output $PWD/out -- ../tool in; cat out"),
        "same");
  }
  EXPECT_EQ(runs(), 1);
  for (const std::string directory : {"a", "b", "a", "b"}) {
    EXPECT_EQ(shell("cd " + directory + "; $D --output out -- ../tool where; cat out"),
              path(directory) + "\n");
  }
  EXPECT_EQ(runs(), 3);
}

TEST_F(Exec, TheValueOfAVariableIsNotWrittenToTheCache) {
  write_tool("echo done");
  shell("TOKEN=hunter2 OTHER=hunter2 $D --env TOKEN -- ./tool visible");
  EXPECT_EQ(attempt("grep -rq visible cache").status, 0);
  EXPECT_EQ(attempt("grep -rq hunter2 cache").status, 1);
}

TEST_F(Exec, AFailedRunPassesOnItsStatusAndMessagesAndIsNotStored) {
  write_tool("echo part > out; echo why >&2; exit 3");
  for (int round = 0; round < 2; ++round) {
    const os::Outcome outcome = attempt("$D --output out -- ./tool");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_EQ(outcome.err, "why\n");
  }
  EXPECT_EQ(runs(), 2);
}

TEST_F(Exec, ItDiesOfTheSignalThatKilledTheCommand) {
  write_tool("echo last words; kill -SEGV $$");
  const os::Outcome outcome = attempt("ulimit -c 0; exec $X -- ./tool");
  EXPECT_EQ(outcome.signal, SIGSEGV);
  EXPECT_EQ(outcome.out, "last words\n");
}

TEST_F(Exec, ASignalReachesTheCommandAndWhatItThenLeavesIsNotStored) {
  write_tool(R"(trap 'echo cut short > out; exit 0' TERM
                if [ -e once ]; then echo whole > out; exit; fi
                touch once; kill -TERM $PPID; while sleep 0.01; do :; done)");
  EXPECT_EQ(shell("$D --output out -- ./tool; cat out"), "cut short\n");
  EXPECT_EQ(shell("$D --output out -- ./tool; cat out"), "whole\n");
}

TEST_F(Exec, AProgramThatCannotRunGivesTheStatusThatAShellWould) {
  write("plain", "");
  EXPECT_EQ(attempt("$X -- no-such-program").status, 127);
  EXPECT_EQ(attempt("$X -- ./missing").status, 127);
  EXPECT_EQ(attempt("$X -- ./plain").status, 126);
  EXPECT_EQ(attempt("$X -- /").status, 126);
  EXPECT_NE(attempt("$X -- ./plain").err.find("./plain: Permission denied"), std::string::npos);
}

TEST_F(Exec, WrongUseIsRefusedBeforeAnythingRuns) {
  write_tool("");
  for (const std::string options :
       {"--input missing", "--input .", "--env A=secret", "--output ''"}) {
    const os::Outcome outcome = attempt("$X " + options + " -- ./tool");
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_NE(outcome.err.find(options.substr(0, options.find(' '))), std::string::npos);
    EXPECT_EQ(outcome.err.find("secret"), std::string::npos);
  }
  EXPECT_EQ(runs(), 0);
}

TEST_F(Exec, RacingColdProcessesRunTheCommandOnce) {
  constexpr int kProcesses = 6;
  write_tool("head -c 50000000 /dev/zero | cksum > /dev/null; echo result > out");
  SharedCounter barrier;
  std::list<Child> children;
  for (int i = 0; i < kProcesses; ++i) {
    children.emplace_back([&] {
      barrier.arrive_and_await(kProcesses);
      EXPECT_EQ(shell("cd $(mktemp -dp .); $D --output out -- ../tool; cat out"), "result\n");
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(runs(), 1);
}

TEST_F(Exec, AnOutputThatTheCommandDidNotWriteIsNeverStored) {
  write_tool("");
  EXPECT_TRUE(is_not_cached("$D --output out -- ./tool", "did not write the output out"));
  write("out", "leftover");
  EXPECT_TRUE(is_not_cached("$D --output out -- ./tool", "did not write the output out"));
  EXPECT_EQ(read_file("out"), "leftover");
  EXPECT_EQ(runs(), 2);
}

TEST_F(Exec, AnOutputThatIsALinkIsWrittenByTheCommandAlone) {
  write_tool("echo text > out");
  shell("$D --output out -- ./tool; rm out; ln -s target out");
  EXPECT_TRUE(is_not_cached("$D --output out -- ./tool", "not a plain file"));
  EXPECT_TRUE(fs::is_symlink("out"));
  EXPECT_EQ(read_file("target"), "text\n");
}

TEST_F(Exec, ALogThatAShellCommandAppendsToIsNoOutput) {
  write_tool("");
  const std::string command = "$D --output out -- sh -c 'echo run >> log; echo text > out'";
  shell(command + "; " + command);
  EXPECT_EQ(read_file("log"), "run\n");
}

TEST_F(Exec, AForgottenInputThatAnArgumentNamesIsCheckedAnyway) {
  write_tool("cat ${1#--file=}");
  for (const std::string command : {"./tool in", "./tool --file=in", "sh -c 'cat<in'"}) {
    for (const char* text : {"1", "2"}) {
      write("in", text);
      EXPECT_TRUE(gives("$D -- " + command, text));
    }
  }
}

TEST_F(Exec, ACommandThatReadsStandardInputIsNotStored) {
  write_tool("");
  const std::string command = "$D -- sh -c 'echo got; cat'";
  EXPECT_EQ(shell(command + " < /dev/null"), "got\n");
  for (const std::string text : {"a", "b"}) {
    write("file", text);
    EXPECT_EQ(shell("cat file | " + command), "got\n" + text);
    EXPECT_EQ(shell(command + " < file"), "got\n" + text);
  }
  EXPECT_TRUE(is_not_cached("echo | " + command, "standard input"));
  EXPECT_TRUE(is_not_cached("echo | $D -- cat /dev/stdin",
                            is_traced() ? "standard input" : "not a plain file"));
}

TEST_F(Exec, AStandardInputThatTheCommandLeavesAloneIsNoObstacle) {
  write_tool("echo done");
  write("list", "1\n2\n3\n4\n");
  EXPECT_EQ(shell("while read -r line; do $D -- ./tool; done < list | wc -l"), "4\n");
  EXPECT_EQ(runs(), 2);  // The last has nothing left to read, which makes it another key.
  shell("mkfifo idle; $D -- ./tool <> idle");
  EXPECT_EQ(runs(), 2);
}

TEST_F(Exec, ADepfileNamesMoreInputsAndIsRestored) {
  write_tool(R"(cat 'a b' > out; printf '%s\n' 'out: \' ' a\ b' 'a\ b:' > out.d)");
  const std::string command = "rm -f out out.d; $D --output out --depfile out.d -- ./tool; cat out";
  write("a b", "1");
  EXPECT_EQ(shell(command), "1");
  const std::string depfile = read_file("out.d");
  EXPECT_EQ(shell(command), "1");
  EXPECT_EQ(read_file("out.d"), depfile);
  EXPECT_EQ(runs(), 1);
  write("a b", "2");
  EXPECT_EQ(shell(command), "2");
}

TEST_F(Exec, AFaultOfTheCacheNeverFailsTheCommand) {
  write_tool("mkdir -p sub; echo text > sub/out");
  const std::string command = " $D --output sub/out -- ./tool; cat sub/out; rm -r sub";
  EXPECT_EQ(shell("HOTSTART_DIR=$PWD/tool/cache" + command), "text\n");
  EXPECT_EQ(shell(command), "text\n");
  EXPECT_EQ(shell(command), "text\n");  // A hit, with no directory to restore into.
  shell("find cache -type f -exec truncate -s 40 {} +");
  EXPECT_EQ(shell(command), "text\n");
}

TEST_F(Exec, WithTheCacheDisabledItOnlyRunsTheCommand) {
  const os::Outcome outcome = attempt("echo text | HOTSTART_DISABLE=1 $X -- cat");
  EXPECT_EQ(outcome.out, "text\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_FALSE(fs::exists("cache"));
}

TEST_F(Exec, LongOutputOnBothStreamsAndAProcessLeftBehindDoNotBlockIt) {
  write_tool(R"(head -c 300000 /dev/zero >&2; head -c 400000 /dev/zero
                while [ -e runs ]; do sleep 0.05; done &)");
  const os::Outcome outcome = attempt("$D -- ./tool");
  EXPECT_EQ(outcome.err.find("hotstart: not cached: a process that the command left"), 300000);
  EXPECT_EQ(outcome.out.size(), 400000);
}

TEST_F(Exec, OutputThatCannotBePrintedIsAFailure) {
  EXPECT_EQ(attempt("$X -- echo text > /dev/full").status, 1);
}

}  // namespace
}  // namespace hotstart::test
