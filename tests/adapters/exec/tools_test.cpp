// Real tools, with nothing declared.

#include "adapters/exec/fixture.hpp"
#include "support/expect.hpp"

namespace hotstart::test {
namespace {

class Tools : public ExecTest {
 protected:
  /// Runs `command` on copies of the folder `source`. Through the cache, each must end up as it
  /// does without: as a hit in another place and over its older outputs, and after `edit`.
  static void expect_transparent(const std::string& command, const std::string& edit) {
    const auto in = [&](const std::string& folder, const std::string& prefix) {
      return "rm -rf " + folder + "; cp -r source " + folder + "; (cd " + folder + "; " + prefix +
             command + ")";
    };
    shell(in("bare", ""));
    EXPECT_EQ(attempt(in("first", "$X -- ")).err, "");
    EXPECT_TRUE(hits(in("second", "$X -- ") + " && diff -r bare second")) << command;
    EXPECT_TRUE(hits("cd second; $X -- " + command + " && diff -r ../bare .")) << command;
    shell("cd source; " + edit);
    shell(in("bare", "") + "; " + in("second", "$X -- ") + "; diff -r bare second");
    EXPECT_EQ(attempt("diff -r first second").status, 1);
  }
};

TEST_F(Tools, Gfortran) {
  write("source/m.f90", "module m\ninclude 'n.inc'\nend module\n");
  write("source/n.inc", "integer :: n = 1\n");
  expect_transparent("gfortran -c m.f90", "sed -i s/1/2/ n.inc");
}

TEST_F(Tools, Rustc) {
  put_first_on_path("/usr/bin");  // That of rustup needs the real home directory.
  write("source/k.rs", "mod n;\npub fn f() -> &'static str { n::N }\n");
  write("source/n.rs", "pub const N: &str = include_str!(\"n.txt\");\n");
  write("source/n.txt", "1");
  expect_transparent("rustc --crate-type=lib --emit=obj k.rs", "printf 2 > n.txt");
}

TEST_F(Tools, Glslc) {
  write("source/k.comp", "#version 450\n#include \"n.glsl\"\nvoid main() {}\n");
  write("source/n.glsl", "layout(local_size_x = 1) in;\n");
  expect_transparent("glslc $PWD/k.comp -o $PWD/k.spv", "sed -i s/1/2/ n.glsl");
}

TEST_F(Tools, Protoc) {
  write("source/k.proto", R"(syntax = "proto3"; import "n.proto"; message K { N n = 1; })");
  write("source/n.proto", R"(syntax = "proto3"; message N {})");
  expect_transparent("protoc --cpp_out=. k.proto",
                     "sed -i 's/message N {}/enum N { A = 0; }/' n.proto");
}

TEST_F(Tools, ACompilersSideFilesAreRestored) {
  write("source/k.c", "int f(void) { return 1; }");
  expect_transparent("gcc -c k.c -fcallgraph-info -fstack-usage -MD", "sed -i s/f/g/ k.c");
  EXPECT_TRUE(
      gives("rm -f k.json; $X -- clang-19 -ftime-trace -c source/k.c; ls k.*", "k.json\nk.o\n"));
}

TEST_F(Tools, ALinkHitsOverAnOlderProgram) {
  for (const std::string linker :
       {"gcc -fuse-ld=bfd", "gcc -fuse-ld=gold", "clang-19 -fuse-ld=lld"}) {
    write("source/k.c", "int main() { return 1; }");
    expect_transparent(linker + " k.c -o k", "sed -i s/1/2/ k.c");
  }
}

TEST_F(Tools, AFileThatAMacroNamesToTheAssemblerCounts) {
  write("source/k.c", "#define NAME \"n.bin\"\nasm(\".incbin \\\"\" NAME \"\\\"\");");
  write("source/n.bin", "1");
  expect_transparent("gcc -c k.c", "printf 2 > n.bin");
}

TEST_F(Tools, APrecompiledHeaderOfClangsWorksAfterItsHeaderIsTouched) {
  write("k.h", "int k;");
  write("k.c", "int f(void) { return k; }");
  const std::string build =
      "$X -- clang-19 -x c-header k.h -o k.pch; clang-19 -include-pch k.pch -c k.c";
  shell("touch -d yesterday k.h; " + build + "; touch k.h; " + build);
}

TEST_F(Tools, AResultThatHidesItsFolderStaysThere) {
  write("first/k.c", "static int f(void) { return 0; }\nint main() { return f(); }");
  shell("cp -r first second");
  for (const std::string compiler :
       {"clang-19 -fprofile-instr-generate -fcoverage-mapping", "clang-19 -fprofile-generate",
        "clang-19 -funique-internal-linkage-names", "gcc -O2 -fsave-optimization-record"}) {
    const std::string command = "; $X -- " + compiler + " -c $PWD/k.c";
    EXPECT_TRUE(gives("cd first" + command, ""));
    EXPECT_FALSE(hits("cd second" + command)) << compiler;
  }
}

TEST_F(Tools, ItServesAsCcForMake) {
  write("first/Makefile", "k: k.o\n");
  write("first/k.c", "int main() { return 0; }");
  shell("cp -r first second; make -C first \"CC=$X -- gcc\"");
  EXPECT_TRUE(hits("make -C second \"CC=$X -- gcc\" && second/k"));
}

TEST_F(Tools, ItServesAsCmakesLauncherInAnotherCheckout) {
  write("first/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.21)
    project(k C)
    configure_file(n.h.in n.h)
    add_executable(k src/k.c)
    target_include_directories(k PRIVATE include ${PROJECT_BINARY_DIR}))");
  write("first/n.h.in", "#define N 1\n");
  write("first/include/m.h", "#define M 2\n");
  write("first/src/k.c", "#include <m.h>\n#include <n.h>\nint main() { return M + N; }");
  shell(
      "cp -r first second; for d in first second; do cmake -S $d -B $d/build -G Ninja "
      "'-DCMAKE_C_COMPILER_LAUNCHER=" HOTSTART_CLI ";exec;--'; done; ninja -C first/build");
  EXPECT_TRUE(hits("ninja -C second/build && cmp first/build/k second/build/k"));
  EXPECT_TRUE(has(shell("ninja -C second/build -t deps"), path("second/include/m.h")));
  write("second/include/m.h", "#define M 5\n");
  EXPECT_EQ(attempt("ninja -C second/build && second/build/k").status, 6);
}

}  // namespace
}  // namespace hotstart::test
