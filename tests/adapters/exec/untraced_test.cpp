// Where the system forbids tracing.

#include <array>

#include "adapters/exec/fixture.hpp"

namespace hotstart::test {
namespace {

class ExecUntraced : public ExecTest {
 protected:
  void SetUp() override {
    ExecTest::SetUp();
    set_variable("X", HOTSTART_NO_PTRACE " " HOTSTART_CLI " exec");
    write("k.c", "int k;");
  }
};

TEST_F(ExecUntraced, WhatWasTracedElsewhereStillHitsAndIsStillChecked) {
  write_script("gen", "cat hidden > out");
  write("hidden", "1");
  shell("TEST_UNTRACED=1 LSAN_OPTIONS=detect_leaks=0 " HOTSTART_CLI " exec -- ./gen; rm out");
  EXPECT_TRUE(hits("$X -- ./gen && grep -q 1 out"));
  write("hidden", "2");
  EXPECT_TRUE(is_not_cached("$X -- ./gen", "forbids tracing"));
  EXPECT_EQ(read_file("out"), "2");
}

TEST_F(ExecUntraced, ACompilerNeedsNoOptions) {
  EXPECT_TRUE(
      gives("rm -f k.o k.d; $X -- gcc -MD -MF k.d -c k.c -o k.o; ls k.?", "k.c\nk.d\nk.o\n"));
}

TEST_F(ExecUntraced, AHeaderThatGccMayTakeForAnotherIsNotStored) {
  for (const char* name : {"a/h.h", "b/h.h"}) write(name, "#pragma once\nenum { kA };\n");
  write("k.c", "#include \"a/h.h\"\n#include \"b/h.h\"\n");
  shell("touch -d 2020-01-01 a/h.h b/h.h");
  EXPECT_TRUE(is_not_cached("$X -- gcc -c k.c -o k.o", "are equal, and may be read only once"));
}

TEST_F(ExecUntraced, AnyOtherProgramIsStoredOnlyIfItsFilesAreDeclared) {
  EXPECT_TRUE(is_not_cached("$X -- cp k.c out", "forbids tracing"));
  EXPECT_TRUE(is_not_cached("$X --output out -- cp k.c out", "forbids tracing"));
  EXPECT_TRUE(gives("rm out; $X --input k.c --output out -- cp k.c out; cat out", "int k;"));
}

TEST_F(ExecUntraced, AForgottenOutputIsReportedAndNotStored) {
  EXPECT_TRUE(is_not_cached("$X --input k.c -- cp k.c out", "out was written"));
  EXPECT_TRUE(
      is_not_cached("$X --input k.c --output a -- sh -c 'cp k.c a; cp k.c b'", "b was written"));
  write_script("gen", "cp k.c hidden");
  EXPECT_TRUE(is_not_cached("$X --input k.c -- ./gen", "no --output"));
}

TEST_F(ExecUntraced, OutputsThatTheCompilerNamesItselfMustBeDeclared) {
  EXPECT_TRUE(is_not_cached("$X -- gcc -c k.c", "k.o was written"));
  EXPECT_TRUE(is_not_cached("$X -- gcc -shared k.c", "a.out was written"));
  EXPECT_TRUE(is_not_cached("$X --output x.o -- gcc -MD -c k.c -ox.o", "x.d was written"));
}

TEST_F(ExecUntraced, ADepfileThatCannotBeTrustedStoresNothing) {
  write_script("gen", "echo \"$1\" > out.d");
  EXPECT_TRUE(is_not_cached("$X --depfile out.d -- ./gen 'no rule'", "no ':'"));
  EXPECT_TRUE(is_not_cached("$X --depfile out.d -- ./gen 'a: gone.h'", "gone.h"));
}

TEST_F(ExecUntraced, AFileThatAMacroNamesToTheAssemblerIsNotGuessed) {
  write("data.bin", "1");
  for (const char* const name : {R"(\"" NAME "\"")", R"(\"data" ".bin\"")", R"(" QUOTED)"}) {
    write("m.c", "#define NAME \"data.bin\"\n#define QUOTED \"\\\"data.bin\\\"\"\nasm(\".incbin " +
                     std::string(name) + ");");
    EXPECT_TRUE(is_not_cached("$X --output m.o -- gcc -c m.c", ".incbin")) << name;
  }
}

TEST_F(ExecUntraced, ATestForAHeaderThatOnlyTheCompilerCanNameIsNotStored) {
  write("k.c", "#define H <v/__GNUC__.h>\n#if __has_include(H)\n#endif\nint k;");
  EXPECT_TRUE(is_not_cached("$X --output k.o -- gcc -c k.c", "only the compiler knows __GNUC__"));
}

TEST_F(ExecUntraced, AHeaderThatAppearsIsSeenHoweverItWasTestedFor) {
  const std::string macros =
      "#define Q_(x) #x\n#define Q(x) Q_(x)\n#define JOIN(a, b) a##b\n"
      "#define HAS_FILE(name) __has_include(name)\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"1", "#if __has_include(Q(_LP64))", "true"},
      {"x.h", "#if JOIN(HAS_, FILE)(\"x.h\")", "true"},
      {"x.h", "#if __has_include(\"x.h\")", "mkdir x.h"},
      {"x.h", std::string(65 << 20, ' ') + "\n#if __has_include(\"x.h\")", "true"}};
  for (const auto& [header, test, prepare] : cases) {
    write("k.c", macros + test + "\nint found;\n#endif\n");
    const std::string compile = "$X -- gcc -S k.c -o k.s 2>/dev/null; grep -c found: k.s || true";
    EXPECT_EQ(shell(prepare + "; " + compile), "0\n");
    EXPECT_EQ(shell("rm -rf " + header + "; touch " + header + "; " + compile), "1\n")
        << test.substr(test.rfind('#'));
    shell("rm " + header);
  }
}

TEST_F(ExecUntraced, ACompileWithAPluginOrAWrapperIsStoredOnlyIfItsFilesAreDeclared) {
  write("plugin.c",
        "int plugin_is_GPL_compatible; int plugin_init(void) { return 0; }\n"
        "int onload(void) { return 0; }");
  shell("gcc -shared -fPIC plugin.c -o plugin.so");
  write_script("tools/as", "exec /usr/bin/as \"$@\"");
  for (const std::string options : {"-c -fplugin=./plugin.so", "-c -wrapper env", "-c -Btools",
                                    "-shared -Wl,-plugin,./plugin.so"}) {
    const std::string compile = " -- gcc " + options + " k.c -o k.o";
    EXPECT_TRUE(is_not_cached("$X" + compile, "--input")) << options;
    EXPECT_TRUE(gives("$X --input plugin.c" + compile, "")) << options;
  }
  EXPECT_TRUE(gives("$X -- gcc -shared k.c -o k.so", "")) << "gcc's own plugin is known";
}

TEST_F(ExecUntraced, ACompiledWrapperIsNotTakenForThePartWhoseNameItHas) {
  write("wrapper.c", R"(
    #include <unistd.h>
    int main(int count, char** words) { words[0] = REAL; return execv(REAL, words); })");
  for (const std::string part : {"as", "ld", "cc1", "collect2", "gcc"}) {
    shell("rm -rf tools; mkdir tools; real=$(command -v $(gcc -print-prog-name=" + part + "));" +
          R"(gcc -DREAL=\"$real\" wrapper.c -o tools/)" + part);
    const std::string driver = part == "gcc" ? "tools/gcc" : "gcc -Btools";
    EXPECT_TRUE(is_not_cached("$X -- " + driver + " -shared k.c -o k.so", "tools/" + part));
  }
}

TEST_F(ExecUntraced, TheRealPartsAreKnown) {
  for (const std::string driver : {"gcc", "gcc -fuse-ld=gold", "clang-19 -fuse-ld=lld"}) {
    EXPECT_TRUE(gives("$X -- " + driver + " -shared k.c -o k.so", ""));
  }
}

TEST_F(ExecUntraced, ACompileWhoseListOfHeadersIsDivertedIsNotStored) {
  write("k.c", "int k;");
  EXPECT_TRUE(is_not_cached("$X --output k.o -- gcc -Wp,-DX,-MF,list -MD -c k.c", "no list"));
}

}  // namespace
}  // namespace hotstart::test
