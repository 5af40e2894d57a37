// Each test changes something that a compile reads, and expects the new result.

#include "adapters/fixture.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;

class EachCompiler : public JitTest, public ::testing::WithParamInterface<const char*> {
 protected:
  static Source n_from(const std::string& preamble, std::vector<std::string> flags) {
    return returning("N", std::move(flags), preamble, GetParam());
  }
};

INSTANTIATE_TEST_SUITE_P(Discovery, EachCompiler, ::testing::Values("gcc", HOTSTART_TEST_CLANG));

TEST_P(EachCompiler, SeesAHeaderChangeThatKeepsItsSizeAndTime) {
  const std::string header = write("odd dir/n $#.h", "#define N 1\n");
  const Source source = n_from("#include <n $#.h>", {"-I", path("odd dir")});
  EXPECT_EQ(load(source), compiled(1));
  EXPECT_EQ(load(source), hit(1));
  const auto time = fs::last_write_time(header);
  fs::last_write_time(write("odd dir/n $#.h", "#define N 2\n"), time);
  EXPECT_EQ(load(source), compiled(2));
}

TEST_P(EachCompiler, SeesEachNewHeaderThatShadowsAnOldOne) {
  write("last/sub/n.h", "#define N 1\n");
  write("own/outer.h", "#include \"sub/n.h\"\n");
  fs::create_directory("empty");
  const Source source = n_from("#include <outer.h>",
                               {"-Imissing", "-I" + path("empty"), "-Ilast", "-idirafter", "own"});
  EXPECT_EQ(load(source), compiled(1));
  write("last/unrelated.h", "");
  EXPECT_EQ(load(source), hit(1));
  int value = 1;
  for (const std::string directory : {"empty", "missing", "own"}) {
    write(directory + "/sub/n.h", "#define N " + std::to_string(++value) + "\n");
    EXPECT_EQ(load(source), compiled(value)) << directory;
  }
}

TEST_P(EachCompiler, SeesTheAnswerOfHasIncludeChange) {
  fs::create_directory("include");
  const Source source =
      n_from("#if __has_include(<n.h>)\n#define N 2\n#else\n#define N 1\n#endif", {"-Iinclude"});
  EXPECT_EQ(load(source), compiled(1));
  const std::string header = write("include/n.h", "");
  EXPECT_EQ(load(source), compiled(2));
  fs::remove(header);
  EXPECT_EQ(load(source), hit(1));
}

TEST_P(EachCompiler, SeesAHeaderAppearThatIsTestedForThroughAMacro) {
  const std::vector<std::pair<std::string, std::string>> conditions{
      {"include/named.h", "__has_include(NAME)"},
      {"include/option.h", "__has_include(FROM_OPTION)"},
      {"include/passed.h", "__has_include(PASSED_ON)"},
      {"include/wrapped.h", "HAS(<wrapped.h>)"},
      {"own/beside.h", "HAS_BESIDE"},
      {"include/spliced.h", "__has_include /* a */ \\\n(<spliced.h>)"}};
  write("include/macros.h",
        "#define NAME <named.h>\n#define HAS(name) __has_include(name)\n"
        "#define HAS_BESIDE __has_include(\"beside.h\")\n");
  std::string tests = "#include <macros.h>\n";
  for (const auto& [file, condition] : conditions) tests += "#if " + condition + "\n+ 1\n#endif\n";
  const Source source =
      n_from("enum { N = 0\n#include \"" + write("own/tests.h", tests) + "\"\n};",
             {"-Iinclude", "-DFROM_OPTION=<option.h>", "-Wp,-DPASSED_ON=\"passed.h\""});
  int value = 0;
  EXPECT_EQ(load(source), compiled(value));
  EXPECT_EQ(load(source), hit(value));
  for (const auto& [file, condition] : conditions) {
    write(file, "");
    EXPECT_EQ(load(source), compiled(++value)) << condition;
  }
}

TEST_P(EachCompiler, SeesALinkedLibraryChangeOrBeShadowed) {
  const auto make_archive = [&](const std::string& directory, int value) {
    write(directory + "/g.c", "int g(void) { return " + std::to_string(value) + "; }");
    shell("cd " + directory + "; gcc -fPIC -c g.c; ar rc libg.a g.o");
  };
  make_archive("second", 1);
  const Source source = n_from("int g(void);", {"-DN=g()", "-Lfirst", "-Lsecond", "-lg"});
  EXPECT_EQ(load(source), compiled(1));
  EXPECT_EQ(load(source), hit(1));
  make_archive("second", 2);
  EXPECT_EQ(load(source), compiled(2));
  make_archive("first", 3);
  EXPECT_EQ(load(source), compiled(3));
}

TEST_P(EachCompiler, SeesAnotherLinkerOnThePath) {
  const Source source =
      n_from("extern int g __attribute__((weak));", {"-DN=(&g!=0)", "-B", "tools"});
  fs::create_directory("tools");
  EXPECT_EQ(load(source), compiled(0));
  write_script("tools/ld", "exec /usr/bin/ld --defsym=g=f \"$@\"");
  EXPECT_EQ(load(source), compiled(1));
}

using Discovery = JitTest;

TEST_F(Discovery, SeesAShadowOfAHeaderThatAMacroNames) {
  write("b/n.h", "#define N 1\n");
  fs::create_directory("a");
  const Source source = returning("N", {"-Ia", "-I./b", "-I.", "-DH=<n.h>"},
                                  "#include H\n#if 0\n#include <b/n.h>\n#endif");
  EXPECT_EQ(load(source), compiled(1));
  write("a/n.h", "#define N 2\n");
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(Discovery, SeesAShadowOfAHeaderThatOnlyTheCompilerCanName) {
  write("b/3", "#define N 1\n");
  fs::create_directory("a");
  const Source source =
      returning("N", {"-Ia", "-Ib"}, "#define Q_(x) #x\n#define Q(x) Q_(x)\n#include Q(__LINE__)");
  EXPECT_EQ(load(source), compiled(1));
  EXPECT_EQ(load(source), hit(1));
  write("a/3", "#define N 2\n");
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(Discovery, SeesASystemHeadersLinkLeadElsewhere) {
  write("1.h", "#define N 1\n");
  write("2.h", "#define N 2\n");
  shell("mkdir system; ln -s ../1.h system/n.h");
  const Source source = returning("N", {"-isystem", path("system")}, "#include <n.h>");
  EXPECT_EQ(load(source), compiled(1));
  shell("ln -sf ../2.h system/n.h");
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(Discovery, ChecksRelativePathsFromEachCallersDirectory) {
  write("a/include/n.h", "#define N 1\n");
  write("b/include/n.h", "#define N 2\n");
  const Source source = returning("N", {"-I../include"}, "#include <n.h>");
  shell("mkdir a/build b/build");
  fs::current_path(top / "a/build");
  EXPECT_EQ(load(source), compiled(1));
  fs::current_path(top / "b/build");
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(Discovery, SeesAVariableThatSteersTheCompiler) {
  write("a/n.h", "#define N 1\n");
  write("b/n.h", "#define N 2\n");
  const Source source = returning("N", {}, "#include <n.h>");
  set_variable("CPATH", path("a"));
  EXPECT_EQ(load(source), compiled(1));
  set_variable("CPATH", path("b"));
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(Discovery, SeesNestedResponseFilesChange) {
  write("outer.rsp", "-O1 @inner.rsp");
  write("inner.rsp", "'-DN=1 + 1'");
  const Source source = returning("N", {"@outer.rsp"});
  EXPECT_EQ(load(source), compiled(2));
  EXPECT_EQ(load(source), hit(2));
  write("inner.rsp", "'-DN=1 + 2'");
  EXPECT_EQ(load(source), compiled(3));
}

TEST_F(Discovery, SeesAnObjectChangeBehindAThinArchiveOrALinkerScript) {
  write("script.ld", "INPUT(g.o)");
  int value = 0;
  const auto change_object = [&] {
    write("g.c", "int g(void) { return " + std::to_string(++value) + "; }");
    shell("gcc -fPIC -c g.c");
  };
  change_object();
  shell("ar rcT thin.a g.o");
  for (const char* flag : {"g.o", "thin.a", "script.ld", "-Wl,g.o"}) {
    const Source source = returning("g()", {flag}, "int g(void);");
    EXPECT_EQ(load(source), compiled(value)) << flag;
    change_object();
    EXPECT_EQ(load(source), compiled(value)) << flag;
  }
}

TEST_F(Discovery, SeesAFileThatTheAssemblerIncludes) {
  write("data.bin", "A");
  const Source source =
      returning("*data", {}, R"(extern char data[] __attribute__((visibility("hidden")));
                      __asm__(".data\ndata: .incbin \"data.bin\"\n.text");)");
  EXPECT_EQ(load(source), compiled('A'));
  write("data.bin", "B");
  EXPECT_EQ(load(source), compiled('B'));
}

TEST_F(Discovery, SeesAnotherAssemblerOnThePath) {
  const Source source = returning("1234");
  EXPECT_EQ(load(source), compiled(1234));
  write_script("tools/as",
               R"(for last; do :; done; sed -i s/1234/4321/ "$last"; exec /usr/bin/as "$@")");
  put_first_on_path("tools");
  EXPECT_EQ(load(source), compiled(4321));
}

TEST_F(Discovery, SeesTheCompilerChangeBehindAWrapperOrAMasqueradingLink) {
  const std::string gcc = *os::find_program("gcc", os::search_path());
  const std::string wrapper = write_script("wrapper", "exec cc \"$@\"");
  const auto install = [&](int value) {
    write_script("real/cc", "exec " + gcc + " -DN=" + std::to_string(value) + " \"$@\"");
  };
  install(1);
  put_first_on_path("real");
  write_script("ccache", "exit 1");
  shell("mkdir links; ln -s ../ccache links/cc");
  EXPECT_EQ(load(returning("N", {}, "", wrapper)), compiled(1));
  install(2);
  EXPECT_EQ(load(returning("N", {}, "", wrapper)), compiled(2));

  put_first_on_path("links");
  EXPECT_EQ(load(returning("N", {}, "", "cc")), compiled(2));
  install(3);
  EXPECT_EQ(load(returning("N", {}, "", "cc")), compiled(3));
}

TEST_F(Discovery, SeesAFileChangeThatOnlyAWrapperReads) {
  const Source source =
      returning("N", {}, "", write_script("wrapper", "read n < n; gcc -DN=$n \"$@\""));
  for (const int value : {1, 2}) {
    write("n", std::to_string(value) + '\n');
    EXPECT_EQ(load(source).first, value);
  }
}

TEST_F(Discovery, TellsApartTheNamesOfOneClangProgram) {
  const std::string clang =
      fs::canonical(*os::find_program(HOTSTART_TEST_CLANG, "/usr/bin:" + os::search_path()));
  fs::create_symlink(clang, "clang");
  fs::create_symlink(clang, "clang++");
  const char* const preamble = "#ifdef __cplusplus\nextern \"C\" int f();\n#endif";
  EXPECT_EQ(load(returning("sizeof('a')", {}, preamble, "./clang")), compiled(4));
  EXPECT_EQ(load(returning("sizeof('a')", {}, preamble, "./clang++")), compiled(1));
}

}  // namespace
}  // namespace hotstart::test
