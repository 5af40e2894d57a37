#include <seccomp.h>

#include "adapters/exec/fixture.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"

namespace hotstart::test {
namespace {

class ExecGcc : public ExecTest {
 protected:
  void SetUp() override {
    ExecTest::SetUp();
    write("a/main.cpp",
          "#include <stdio.h>\n#include \"n.h\"\nint main() { printf(\"%d\", N); }\n");
    write("a/include/n.h", "#define N 1\n");
  }
};

TEST_F(ExecGcc, AnObjectAndItsDepfileHitFromAnotherCheckoutUntilAHeaderChanges) {
  const std::string compile =
      "; $X --input ../main.cpp --output main.o --depfile main.d -- "
      "g++ -I../include -MD -MP -c ../main.cpp -o main.o";
  shell("mkdir a/build; cp -r a b; cd a/build" + compile);
  EXPECT_TRUE(hits("cd b/build" + compile));
  shell("cmp a/build/main.o b/build/main.o; cmp a/build/main.d b/build/main.d");
  write("b/include/n.h", "#define N 2\n");
  EXPECT_EQ(shell("cd b/build" + compile + "; g++ main.o; ./a.out"), "2");
}

TEST_F(ExecGcc, SourcesAndHeadersAreCheckedThoughNothingDeclaresThem) {
  for (const std::string compiler : {"g++", is_traced() ? "../wrapper" : "c++"}) {
    write_script("wrapper", "exec g++ \"$@\"");
    const std::string command = "cd a; rm -f main; $X --output main -- " + compiler +
                                " -Iinclude main.cpp -o main && ./main";
    write("a/include/n.h", "#define N 1\n");
    EXPECT_EQ(shell("rm -f a/n.h; " + command), "1");
    EXPECT_TRUE(hits(command));
    write("a/include/n.h", "#define N 2\n");
    EXPECT_EQ(shell(command), "2");
    write("a/n.h", "#define N 3\n");
    EXPECT_EQ(shell(command), "3");
  }
}

TEST_F(ExecGcc, HeadersThatMacrosNameAreChecked) {
  write_script("wrapper", "exec gcc \"$@\"");
  write("k.c", "#include NAME\n#if __has_include(OPTIONAL)\nmore\n#endif\n");
  for (const std::string compiler : {"gcc", is_traced() ? "./wrapper" : "cc"}) {
    const std::string command =
        "$X -- " + compiler + " -E -P -Ia '-DNAME=<v.h>' '-DOPTIONAL=<more.h>' k.c";
    write("a/v.h", "one\n");
    EXPECT_EQ(shell("rm -f a/more.h; " + command), "one\n");
    EXPECT_TRUE(hits(command));
    write("a/v.h", "two\n");
    EXPECT_EQ(shell(command), "two\n");
    write("a/more.h", "");
    EXPECT_EQ(shell(command), "two\nmore\n");
  }
}

TEST_F(ExecGcc, TheWholeStandardLibraryIsNoObstacle) {
  write("all.cpp", "#include <bits/stdc++.h>\n#include <execution>\n#include <sys/stat.h>\n");
  const std::string command = "$X --output all.ii -- g++ -std=c++20 -E all.cpp -o all.ii";
  EXPECT_EQ(attempt(command).err, "");
  EXPECT_TRUE(hits(command));
}

TEST_F(ExecGcc, AResultThatMayHoldTheTimeIsStoredOnlyIfThatIsFixed) {
  write("k.c", "const char* built = STAMP;");
  write("date.h", "#define STAMP __DATE__\n");
  const std::string compile = "$X --output k.o -- gcc -w -c k.c ";
  EXPECT_TRUE(is_not_cached(compile + "-include date.h", "date.h mentions __DATE__"));
  EXPECT_TRUE(is_not_cached(compile + "-DSTAMP=__TIME__", "__TIME__"));
  EXPECT_TRUE(is_not_cached(compile + "-DSTAMP=__TIMESTAMP__", "__TIMESTAMP__"));
  EXPECT_TRUE(is_not_cached("SOURCE_DATE_EPOCH=1 " + compile + "-include date.h", "__DATE__"));
  const std::string fixed = compile + "-include date.h -D__DATE__=0";
  shell(fixed);
  EXPECT_TRUE(hits(fixed));
}

TEST_F(ExecGcc, AProgramThatAWrapperIsGivenIsNotReadAsSource) {
  write("k.c", "int k;");
  const std::string command =
      "$X --input k.c --output k.o -- env A=1 $(command -v gcc) -c k.c -o k.o";
  EXPECT_EQ(attempt(command).err, "");
  EXPECT_TRUE(hits(command));
}

TEST_F(ExecGcc, ACommandCountsOnceThoughItPassesOverAnotherPlacesEntry) {
  const auto counts_after = [&](const std::string& place) {
    shell("cd " + place + "; $X --output main.o -- g++ -g -Iinclude -c main.cpp");
    return shell(HOTSTART_CLI " stats --json | tr -d ' \\n'");
  };
  shell("cp -r a b");
  counts_after("a");
  const std::string cold = counts_after("b");
  EXPECT_TRUE(has(cold, R"("misses":2,)"));
  EXPECT_FALSE(has(cold, R"("hits":1,)"));
  const std::string warm = counts_after("b");
  EXPECT_TRUE(has(warm, R"("hits":1,)"));
  EXPECT_FALSE(has(warm, R"("hits":2,)"));
}

TEST_F(ExecGcc, AnAbsolutePathIntoTheWorkingDirectoryIsCheckedThereFromAnywhere) {
  const std::string command =
      "; $X --output main -- g++ -I" + path("a/include") + " main.cpp -o main; ./main";
  EXPECT_EQ(shell("cp -r a b; cd a" + command), "1");
  write("a/include/n.h", "#define N 2\n");
  EXPECT_EQ(shell("cd b" + command), "2");
}

TEST_F(ExecGcc, DebugInformationNamesTheRightDirectory) {
  shell("cp -r a b");
  for (const std::string flags : {"-g", "-g -gz"}) {
    const std::string compile = "g++ -Iinclude -c main.cpp " + flags;
    shell("cd a; $X --output main.o -- " + compile);
    shell("cd b; $X --output main.o -- " + compile + "; mv main.o cached.o; " + compile +
          "; cmp main.o cached.o");
  }
}

TEST_F(ExecGcc, AFilesNameCountsThoughTheResultDoesNotShowIt) {
  write("a/k.c", "int main() { return sizeof __FILE__; }");
  shell("cp -r a longer");
  const std::string compile = "$X -- gcc $PWD/k.c -o k ";
  for (const std::string place : {"a", "longer"}) {
    EXPECT_EQ(attempt("cd " + place + "; " + compile + "; ./k").status,
              path(place + "/k.c").size() + 1);
  }
  const std::string mapped = compile + "-ffile-prefix-map=$PWD=.";
  shell("cd a; " + mapped);
  EXPECT_TRUE(hits("cd longer; " + mapped + " && cmp k ../a/k"));
}

TEST_F(ExecGcc, DebugInformationFromTheRootDirectoryStaysThere) {
  const std::string compile = "gcc -g -c " + write("g.c", "int x;") + " -o " + path("g.o");
  const std::string cached = "$X --output " + path("g.o") + " -- " + compile;
  shell("(cd /; " + cached + "); cd a; " + cached + "; mv ../g.o cached.o; " + compile +
        "; cmp ../g.o cached.o");
}

TEST_F(ExecGcc, WhatOnlyTheAssemblerOrTheLinkerReadsIsChecked) {
  write("plain.s", ".include \"value.inc\"\n");
  write("plain.txt", ".include \"value.inc\"\n");
  write("nested.S", ".include \"plain.s\"\n");
  write("elsewhere.s", "\t.incbin \"far.bin\"\n");
  write("capitals.s", ".INCLUDE \"value.inc\"\n");
  write("preprocessed.i", R"(asm("nop\n\t.include \"value.inc\"");)");
  write("empty.s", "");
  write("outer.ld", "INCLUDE inner.ld\n");
  write("outer.rsp", "@inner.rsp");
  write("members.cpp", "struct { bool include; } a{ .include = 1}; bool b = a.include && 1;");
  const auto set_value = [&](const std::string& value) {
    write("value.inc", ".byte " + value + "\n");
    write("far/far.bin", value);
    write("inner.ld", "value = " + value + ";\n");
    write("inner.rsp", "--defsym=value=" + value);
  };
  for (const std::string arguments :
       {"-c plain.s", "-c -x assembler plain.txt", "-c nested.S", "-c -Wa,-I,far elsewhere.s",
        "-c capitals.s", "-c preprocessed.i", "-shared -fPIC -nostdlib members.cpp -Wl,@outer.rsp",
        "-shared -nostdlib empty.s -Wl,--script=outer.ld"}) {
    const std::string command = "$X --output out -- gcc -o out " + arguments;
    set_value("1");
    shell(command);
    EXPECT_TRUE(hits(command)) << arguments;
    set_value("2");
    EXPECT_FALSE(hits(command)) << arguments;
  }
}

TEST_F(ExecGcc, ItIsTracedInAContainerThatHasTakenSeccompsNotices) {
  Child child([&] {
    void* const filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0, nullptr);
    EXPECT_EQ(seccomp_load(filter), 0);
    seccomp_release(filter);
    const std::string command = "cd a; $X -- g++ -Iinclude main.cpp -o main && ./main";
    EXPECT_TRUE(gives(command, "1"));
    write("a/include/n.h", "#define N 2\n");
    EXPECT_TRUE(gives(command, "2"));
  });
  EXPECT_TRUE(child.join());
}

TEST_F(ExecGcc, ASignalInterruptsOnlyTheCallsThatItWouldWithoutATracer) {
  write("busy.c", R"(#include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <sys/time.h>
    #include <unistd.h>
    void tick(int signal) {}
    int main(int count, char** words) {
      sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, 0);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, 0);
      int failures = 0;
      for (int i = 0; i < 5000; ++i) failures += access("busy.c", 0) || close(open("busy.c", 0));
      printf("%d %d", failures, open("pipe", O_RDONLY));
    })");
  shell("gcc busy.c -o busy; mkfifo pipe");
  EXPECT_EQ(shell("$X -- gcc -wrapper ./busy -E busy.c"), "0 -1");
}

TEST_F(ExecGcc, WarningsAreReplayed) {
  write("w.c", "#warning look here\n");
  const std::string command = "$X --output w.o -- gcc -c w.c";
  const std::string warning = attempt(command).err;
  EXPECT_NE(warning.find("look here"), std::string::npos);
  EXPECT_EQ(attempt("HOTSTART_REQUIRE_HIT=1 " + command).err, warning);
}

TEST_F(ExecGcc, AnErrorComesWithNothingButTheCompilersMessage) {
  write("e.c", "#include <missing.h>\n");
  const os::Outcome outcome = attempt("$X --output e.o -- gcc -c e.c");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, attempt("gcc -c e.c").err);
}

TEST_F(ExecGcc, SourceOnStandardInputIsCompiledButNotStored) {
  for (const std::string value : {"1", "2"}) {
    EXPECT_TRUE(is_not_cached(
        "echo 'int main() { return " + value + "; }' | $X --output a.out -- gcc -x c -",
        "standard input"));
    EXPECT_EQ(attempt("./a.out").status, std::stoi(value));
  }
}

TEST_F(ExecGcc, ACopyOfTheDriverWithAnotherBackEndMisses) {
  write("k.c", "int n = N;");
  int value = 0;
  for (const std::string prefix : {"one", "two"}) {
    const std::string cc1 = install_gcc(prefix) + "/cc1";
    const std::string real = std::filesystem::read_symlink(cc1);
    std::filesystem::remove(cc1);
    write_script(cc1, "exec " + real + " -DN=" + std::to_string(++value) + " \"$@\"");
    EXPECT_EQ(shell("$X -- " + prefix + "/bin/gcc -E -P k.c"),
              "int n = " + std::to_string(value) + ";\n");
  }
}

}  // namespace
}  // namespace hotstart::test
