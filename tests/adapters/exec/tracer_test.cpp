// What a command does that none of its arguments tells.

#include <unistd.h>

#include "adapters/exec/fixture.hpp"

namespace hotstart::test {
namespace {

class Traced : public ExecTest {
 protected:
  /// Builds `./program` from the body of its `main`.
  void build(const std::string& body, const std::string& flags = "") {
    std::string source = "#define _GNU_SOURCE\n";
    for (const char* header :
         {"arpa/inet", "fcntl", "pthread", "stdio", "stdlib", "sys/socket", "sys/stat", "unistd"}) {
      source += "#include <" + std::string(header) + ".h>\n";
    }
    write("program.c", source + R"(
      void* show(void* file) { char c; while (read((long)file, &c, 1) == 1) putchar(c); return 0; }
      void* show_named(void* path) { return show((void*)(long)open(path, O_RDONLY)); }
      int main() {)" + body +
                           "}");
    shell("gcc -w program.c -o program " + flags);
  }

  /// `command` must print the file's content, whatever that is.
  void expect_to_follow(const std::string& file, const std::string& command) {
    for (const char* text : {"1", "2"}) {
      write(file, text);
      EXPECT_TRUE(gives(command, text));
    }
    write(file, "1");
    EXPECT_TRUE(gives("export HOTSTART_REQUIRE_HIT=1; " + command, "1"));
  }
};

TEST_F(Traced, AFileThatNoArgumentNamesCounts) {
  write_script("gen", "cat hidden > out");
  expect_to_follow("hidden", "rm -f out; $X --output out -- ./gen; cat out");
  expect_to_follow("hidden", "$X -- ./gen; cat out");
}

TEST_F(Traced, AVariableThatNoArgumentNamesCounts) {
  write_script("gen", "printf %s ${TILE-none} > out");
  const std::string command = " $X --output out -- ./gen; cat out";
  EXPECT_TRUE(gives(command, "none"));
  EXPECT_TRUE(gives("TILE=1" + command, "1"));
  EXPECT_TRUE(gives("TILE=2" + command, "2"));
  EXPECT_TRUE(hits("TILE=2 RANK=5 HOSTNAME=other SLURM_JOB_ID=7" + command));
}

TEST_F(Traced, TheRankCountsForAProgramThatMentionsIt) {
  write_script("gen", "printf %s $RANK");
  EXPECT_TRUE(gives("RANK=0 $X -- ./gen", "0"));
  EXPECT_TRUE(gives("RANK=1 $X -- ./gen", "1"));
  build(R"(printf("%s", getenv("SLURM_PROCID") ?: "none");)");
  EXPECT_TRUE(gives("$X -- ./program", "none"));
  EXPECT_TRUE(gives("SLURM_PROCID=1 $X -- ./program", "1"));
}

TEST_F(Traced, WhatItLookedForInVainAndWhatItListedCount) {
  write_script("gen", "if [ -e sub/extra ]; then echo extra; fi; echo parts/*");
  write("parts/a", "");
  EXPECT_TRUE(gives("$X -- ./gen", "parts/a\n"));
  write("parts/b", "");
  EXPECT_TRUE(gives("$X -- ./gen", "parts/a parts/b\n"));
  write("sub/extra", "");
  EXPECT_TRUE(gives("$X -- ./gen", "extra\nparts/a parts/b\n"));
}

TEST_F(Traced, AProgramThatItRunsCountsAndSoDoesOneThatWouldShadowIt) {
  write_script("gen", "helper");
  write_script("second/helper", "printf 1");
  const std::string command = "PATH=$PWD/first:$PWD/second:$PATH $X -- ./gen";
  EXPECT_TRUE(gives(command, "1"));
  write_script("second/helper", "printf 2");
  EXPECT_TRUE(gives(command, "2"));
  write_script("first/helper", "printf 3");
  EXPECT_TRUE(gives(command, "3"));
}

TEST_F(Traced, AFileThatItOnlyLooksAtCountsByItsContent) {
  write("in", "1");
  EXPECT_TRUE(gives("$X -- test -f in", ""));
  write("in", "2");
  EXPECT_FALSE(hits("$X -- test -f in"));
}

TEST_F(Traced, WhatGoesByTheTimesOfFilesIsNotStored) {
  write("Makefile", "out: in\n\t@cp in out\n");
  shell("touch -d yesterday in");
  for (const std::string command : {"make -s", "test out -nt in", "stat in", "cp -p in copy"}) {
    EXPECT_TRUE(is_not_cached("$X -- " + command, "time")) << command;
  }
}

TEST_F(Traced, WhatIsInADirectoryThatItWouldHaveMadeCounts) {
  write_script("gen", "mkdir -p conf; [ -f conf/site ] || printf 1 > conf/site; cat conf/site");
  EXPECT_TRUE(gives("rm -rf conf; $X -- ./gen", "1"));
  write("conf/site", "42");
  EXPECT_TRUE(gives("$X -- ./gen; cat conf/site", "4242"));
}

TEST_F(Traced, ATemporaryNameThatIsTakenCounts) {
  write_script("gen", "mkdir lock || exit 3; echo done; rmdir lock");
  EXPECT_TRUE(gives("$X -- ./gen", "done\n"));
  EXPECT_EQ(attempt("mkdir lock; $X -- ./gen").status, 3);
}

TEST_F(Traced, AFileInTheTemporaryDirectoryIsEachJobsOwn) {
  build(R"(char name[] = "TMPDIS"; --name[5]; chdir(getenv(name)); show_named("in");)");
  write("one/in", "1");
  write("two/in", "2");
  shell("mkdir here; mv program here");
  for (const std::string command : {"./program", "sh -c 'cat $TMPDIR/in'"}) {
    EXPECT_TRUE(gives("cd here; TMPDIR=" + path("one") + " $X -- " + command, "1"));
    EXPECT_TRUE(gives("cd here; TMPDIR=" + path("two") + " $X -- " + command, "2"));
  }
}

TEST_F(Traced, AnOlderOutputKeepsTheModeThatItWouldKeep) {
  const std::string command = "; $X -- sh -c 'echo token > key'; stat -c %a key";
  EXPECT_TRUE(gives("umask 22; rm -f key" + command, "644\n"));
  EXPECT_TRUE(gives("umask 22; chmod 600 key" + command, "600\n"));
  EXPECT_TRUE(gives("umask 22; rm key" + command, "644\n"));
}

TEST_F(Traced, DirectoriesComeBackWithTheirModesAndTheirFiles) {
  write_script("gen", "mkdir -p d/e; echo a > d/e/f; chmod 555 d/e; chmod 1777 d");
  // Root heeds modes only without that capability.
  const std::string as_user = getuid() == 0 ? "setpriv --bounding-set -dac_override " : "";
  EXPECT_TRUE(gives(as_user + "$X -- ./gen; stat -c %a d d/e; cat d/e/f; chmod 755 d/e; rm -r d",
                    "1777\n555\na\n"));
}

TEST_F(Traced, WhatIsMadeFromTheFoldersNameStaysInThatFolder) {
  shell("mkdir -p my-lib/build other-lib/build");
  const std::string command = "-lib/build; $X -- sh -c 'basename $(dirname $PWD) | tr a-z- A-Z_'";
  EXPECT_TRUE(gives("cd my" + command, "MY_LIB\n"));
  EXPECT_TRUE(gives("cd other" + command, "OTHER_LIB\n"));
}

TEST_F(Traced, ANameThatComesAndGoesWhileItRunsIsAnObstacle) {
  shell("mkdir d");
  for (const std::string finds : {"test -e d/b", "test -n \"$(ls d)\""}) {
    write("script", "finds() { " + finds + R"(; }
      finds; :>first; until finds; do sleep .01; done; :>second; while finds; do sleep .01; done)");
    EXPECT_TRUE(is_not_cached(R"(rm -f first second
      await() { until test -e $1; do sleep .01; done; }
      (await first; :>d/b; await second; rm d/b) &
      $X -- sh script)",
                              "while it ran"));
  }
}

TEST_F(Traced, AStaticProgramAndItsThreadsAreSeen) {
  build(R"(pthread_t t; pthread_create(&t, 0, show_named, "hidden"); pthread_join(t, 0);)",
        "-static -pthread");
  expect_to_follow("hidden", "$X -- ./program");
}

TEST_F(Traced, PathsFromAnotherDirectoryOrADescriptorAreSeen) {
  build(R"(int d = open("one", O_RDONLY); chdir("two"); show((void*)(long)openat(d, "a", 0));
           show_named("b");)");
  write("two/b", "");
  expect_to_follow("one/a", "$X -- ./program");
  write("one/a", "");
  expect_to_follow("two/b", "$X -- ./program");
}

TEST_F(Traced, ALinkThatLeadsElsewhereCounts) {
  write("one/a", "1");
  write("two/a", "2");
  for (const std::string script : {"cat link/a", "cd link; cat a", "cat $(readlink link)/a"}) {
    const std::string command = " link; $X -- sh -c '" + script + "'";
    EXPECT_TRUE(gives("ln -sfn one" + command, "1"));
    EXPECT_TRUE(gives("ln -sfn two" + command, "2"));
  }
}

TEST_F(Traced, TemporaryFilesAreNoOutputsAndRenamedOnesAre) {
  write_script("gen", R"(t=$(mktemp); d=$(mktemp -dp .); cat in > $t; cat $t > $d/out; rm $t
                         mkdir $d/sub; ln -s ../out $d/sub/link; mv $d result)");
  expect_to_follow("in", "rm -rf result; $X -- ./gen; cat result/sub/link");
  EXPECT_EQ(shell("ls; readlink result/sub/link"), "cache\ngen\nin\nresult\n../out\n");
}

TEST_F(Traced, AnOlderOutputCountsIfTheCommandAsksAboutIt) {
  write_script("gen", "if [ -e out ]; then printf again; else printf first; fi > new; mv new out");
  EXPECT_TRUE(gives("rm -f out; $X -- ./gen; cat out", "first"));
  EXPECT_TRUE(gives("printf first > out; $X -- ./gen; cat out", "again"));
}

TEST_F(Traced, WhatChangesAFileThatItDidNotMakeRunsEachTime) {
  for (const std::string script : {"echo more >> old", "sed -i s/a/aa/ old", "rm old", "mv old new",
                                   "chmod +x old", "rm -f old"}) {
    for (int round = 0; round < 2; ++round) {
      shell("rm -f old new; echo a > old");
      EXPECT_TRUE(is_not_cached("$X -- sh -c '" + script + "'", "old")) << script;
      EXPECT_EQ(attempt("[ ! -x old ] && [ \"$(cat old)\" = a ]").status, 1) << script;
    }
  }
}

TEST_F(Traced, WhatUsesTheNetworkIsNotStored) {
  build(R"(struct sockaddr_in here = {AF_INET, 0, htonl(INADDR_LOOPBACK)};
           return bind(socket(AF_INET, SOCK_STREAM, 0), (void*)&here, sizeof here);)");
  EXPECT_TRUE(is_not_cached("$X -- ./program", "network"));
}

TEST_F(Traced, AScriptThatPrintsTheTimeIsNotStored) {
  EXPECT_TRUE(is_not_cached("$X -- sh -c 'echo made $(date) > out'", "date"));
}

TEST_F(Traced, AnAuditAcceptsAnOutputThatIsWrittenOverItsOlderVersion) {
  const std::string command = " $X -- sh -c 'echo same > out'";
  EXPECT_EQ(attempt(command).err, "");
  ASSERT_TRUE(hits(command));
  EXPECT_EQ(attempt("HOTSTART_AUDIT=1" + command).err, "");
  EXPECT_TRUE(hits(command));
}

TEST_F(Traced, AnAuditFindsWhatNoTracerSees) {
  const std::string command = " $X -- od -N16 /dev/urandom";
  const std::string first = shell(command);
  EXPECT_EQ(shell(command), first);
  const os::Outcome audited = attempt("HOTSTART_AUDIT=1" + command);
  EXPECT_NE(audited.out, first);
  EXPECT_NE(audited.err.find("another 'stdout'"), std::string::npos) << audited.err;
}

TEST_F(Traced, WhatUsesADescriptorThatItWasGivenIsNotStored) {
  write("given", "text\n");
  EXPECT_TRUE(is_not_cached("$X -- sh -c 'cat <&5' 5< given", "descriptor"));
  EXPECT_TRUE(is_not_cached("$X -- sh -c 'echo more >&5' 5>> given", "descriptor"));
  EXPECT_EQ(read_file("given"), "text\nmore\n");
}

TEST_F(Traced, ADaemonGoesOnWorkingAfterTheCommand) {
  write_script("daemon", "until [ -e go ]; do sleep 0.02; done; cat go > new; mv new done");
  write_script("leave", "setsid ./daemon > /dev/null 2>&1 & exec \"$@\"");
  write("k.c", "int k;");
  for (const std::string command : {"./leave true", "gcc -wrapper ./leave -S k.c"}) {
    shell("rm -f go done");
    EXPECT_TRUE(is_not_cached("$X -- " + command, "leaves a process behind")) << command;
    EXPECT_EQ(shell("echo alive > ready; mv ready go; timeout 60 sh -c "
                    "'until [ -e done ]; do sleep 0.02; done'; cat done"),
              "alive\n");
  }
}

// The kernel withholds a program's privileges if it has a tracer or no_new_privs.
TEST_F(Traced, ASetuidProgramHasNeitherATracerNorAFilter) {
  shell("cp /bin/grep check; chmod u+s check");
  const std::string check = "./check -E '^(TracerPid|NoNewPrivs):' /proc/self/status > seen";
  const std::string expected = shell(check + "; cat seen");
  write_script("first", check + "; exec \"$@\"");
  write("k.c", "int k;");
  for (const std::string command : {"./first true", "gcc -wrapper ./first -S k.c"}) {
    shell("rm seen");
    EXPECT_TRUE(is_not_cached("$X -- " + command, "privileges")) << command;
    EXPECT_EQ(read_file("seen"), expected);
  }
  EXPECT_TRUE(std::filesystem::exists("k.s"));
}

TEST_F(Traced, ADebuggerWorksInsideTheCommandAndAroundIt) {
  set_variable("LSAN_OPTIONS", "detect_leaks=0");  // LeakSanitizer traces its own process.
  write("k.c", "int k;");
  for (const std::string command :
       {"$X -- strace -f -o log gcc -S k.c", "$X -- gcc -wrapper strace,-o,log -S k.c",
        "strace -f -o log $X -- gcc -S k.c -o k.s"}) {
    EXPECT_EQ(attempt("rm -f log k.s; " + command + " && grep -q k: k.s && grep -q k.c log").status,
              0)
        << command;
  }
}

TEST_F(Traced, AScriptAboveTheWorkingDirectoryServesEachCheckout) {
  write_script("one/wrapper", "exec gcc \"$@\"");
  write("one/sub/k.c", "int k;");
  shell("cp -r one two; cp -r one/sub one/other; cd one/sub; $X -- ../wrapper -c k.c");
  EXPECT_TRUE(hits("cd two/sub; $X -- ../wrapper -c k.c && test -e k.o"));
  EXPECT_TRUE(hits("cd one/other; $X -- ../wrapper -c k.c && test -e k.o"));
}

TEST_F(Traced, AFileThatAScriptFindsFromItsOwnPlaceIsThatOfEachCheckout) {
  write_script("one/tools/gen", "cd $(dirname $0)/..; cat data/value");
  write("one/data/value", "1");
  shell("mkdir one/build; cp -r one two; printf 2 > two/data/value");
  EXPECT_TRUE(gives("cd one/build; $X -- " + path("one/tools/gen"), "1"));
  EXPECT_TRUE(gives("cd two/build; $X -- " + path("two/tools/gen"), "2"));
}

}  // namespace
}  // namespace hotstart::test
