#include <unistd.h>

#include <csignal>
#include <list>

#include "adapters/fixture.hpp"
#include "adapters/shared_library/recipe.hpp"
#include "base/os/mount.hpp"
#include "support/child.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;

using JitFaults = JitTest;

TEST_F(JitFaults, ColdProcessesShareOneRealCompileAndAllRunItsResult) {
  constexpr int kProcesses = 6;
  const Source source = returning("42", {}, "", gcc_after("echo run >> " + path("runs")));
  SharedCounter barrier;
  std::list<Child> children;
  for (int i = 0; i < kProcesses; ++i) {
    children.emplace_back([&] {
      barrier.arrive_and_await(kProcesses);
      EXPECT_EQ(load(source).first, 42);
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(read_file("runs"), "run\n");
}

TEST_F(JitFaults, CompilesOfDifferentKeysHavePrivateScratchSpace) {
  // Each compiler waits until both have their source on disk.
  const std::string wrapper =
      gcc_after("echo $TMPDIR >> arrived; until [ $(wc -l < arrived) = 2 ]; do sleep 0.01; done");
  Child one([&] { EXPECT_EQ(load(returning("1", {}, "", wrapper)).first, 1); });
  Child two([&] { EXPECT_EQ(load(returning("2", {}, "", wrapper)).first, 2); });
  EXPECT_TRUE(one.join());
  EXPECT_TRUE(two.join());
  EXPECT_EQ(shell("sort -u arrived | wc -l"), "2\n");
  EXPECT_EQ(shell("for d in $(cat arrived); do [ ! -e $d ] || echo $d; done"), "");
}

TEST_F(JitFaults, ACompilerWhoseOutputDiffersOnEachRunStillHits) {
  const std::string wrapper = gcc_after("set -- \"$@\" -DN=$$");
  const Seen first = load(returning("N", {"-Wl,--build-id=uuid"}, "", wrapper));
  EXPECT_EQ(load(returning("N", {"-Wl,--build-id=uuid"}, "", wrapper)), hit(first.first));
  fs::remove_all("cache");
  EXPECT_NE(load(returning("N", {"-Wl,--build-id=uuid"}, "", wrapper)).first, first.first);
}

TEST_F(JitFaults, AfterCtrlCTheNextRunCompilesAgain) {
  write("hang", "");
  const Source source =
      returning("9", {}, "", gcc_after("if [ -e hang ]; then touch started; sleep 100; fi"));
  Child interrupted([&] {
    setpgid(0, 0);
    static_cast<void>(std::signal(SIGINT, SIG_DFL));
    static_cast<void>(load(source));
  });
  await([] { return fs::exists("started"); });
  kill(-interrupted.pid(), SIGINT);
  EXPECT_FALSE(interrupted.join());
  fs::remove("hang");
  EXPECT_EQ(load(source), compiled(9));
}

TEST_F(JitFaults, ACompilerThatIsKilledAfterWritingItsOutputIsAnErrorAndNotStored) {
  const Source source = returning("9", {}, "", gcc_after("gcc \"$@\"; kill -KILL $$"));
  EXPECT_PRED2(has, message_of<jit::CompileError>([&] { return load(source); }),
               "was killed by signal 9");
  EXPECT_EQ(open().stats().entries, 0);
}

TEST_F(JitFaults, AHeaderThatIsEditedDuringTheCompileIsNotTakenForWhatWasCompiled) {
  write("n.h", "#define N 1\n");
  const Source source = returning("N", {"-I."}, "#include <n.h>",
                                  gcc_after("gcc \"$@\"; echo '#define N 2' > n.h; exit"));
  EXPECT_EQ(load(source).first, 1);
  EXPECT_EQ(load(source).first, 2);
}

TEST_F(JitFaults, TheSameFlagsOnACpuWithFewerFeaturesMiss) {
  const Source source = returning("1", {"-O2"});
  EXPECT_EQ(load(source), compiled(1));
  const Value older = Value::map({{"arch", "x86_64"}, {"cpu", "sse3"}, {"libc", "glibc 2.36"}});
  Cache cache = open();
  EXPECT_TRUE(jit::Recipe(source, host()).claim(cache, {}).entry());
  EXPECT_FALSE(jit::Recipe(source, older).claim(cache, {}).entry());
}

TEST_F(JitFaults, ALibraryLoadsFromElsewhereIfTheCacheIsOnANoexecMount) {
  struct Noexec : Spawns {
    void describe_mount(std::string_view place, os::Mount& mount) override {
      mount.noexec = place.starts_with(cache);
    }
    std::string cache;
  } noexec;
  noexec.cache = path("cache");
  for (const std::uint64_t compiles : {1, 0}) {
    Cache cache = open();
    const SharedLibrary library(cache, returning("4"));
    EXPECT_EQ(library.symbol<int()>("f")(), 4);
    EXPECT_EQ(cache.stats().compiles, compiles);
    EXPECT_FALSE(library.path().string().starts_with(noexec.cache)) << library.path();
  }
}

TEST_F(JitFaults, TheBackEndOrItsLibraryChangingUnderTheSameDriverIsAMiss) {
  const std::string back_end = install_gcc("prefix");
  const Source source =
      returning("N", {}, "#ifndef N\n#define N 0\n#endif", path("prefix/bin/gcc"));
  EXPECT_EQ(load(source), compiled(0));

  // A cc1 that takes one more argument from a shared library, and passes all to the real one.
  write("cc1.c", R"(#include <unistd.h>
    char* option(void);
    const char mark[] = "GGC heuristics";  // Without tracing, a cc1 is known by that.
    int main(int count, char** words) {
      char* all[256] = {REAL, option()};
      for (int i = 1; i < count; ++i) all[i + 1] = words[i];
      return execv(REAL, all);
    })");
  const auto make_library = [&](const std::string& value) {
    write("option.c", "char* option(void) { return \"-DN=" + value + "\"; }");
    shell("gcc -shared -fPIC option.c -o liboption.so");
  };
  make_library("1");
  shell("cc1=" + back_end + R"sh(/cc1; real=$(readlink $cc1); rm $cc1
        gcc -DREAL=\"$real\" cc1.c -L. -loption -Wl,-rpath,$PWD -o $cc1)sh");
  EXPECT_EQ(load(source), compiled(1));
  EXPECT_EQ(load(source), hit(1));
  make_library("2");
  EXPECT_EQ(load(source), compiled(2));
}

TEST_F(JitFaults, ALibraryOfClangsChangingIsAMiss) {
  fs::create_directory("lib");
  set_variable("LD_LIBRARY_PATH", path("lib"));
  const Source source = returning("1", {}, "", HOTSTART_TEST_CLANG);
  EXPECT_EQ(load(source), compiled(1));
  shell("cp $(gcc -print-file-name=libstdc++.so.6) lib");
  EXPECT_EQ(load(source), compiled(1));
  EXPECT_EQ(load(source), hit(1));
  shell("echo patched >> lib/libstdc++.so.6");
  EXPECT_EQ(load(source), compiled(1));
}

class Prefixes : public JitTest {
 protected:
  void install(const std::string& prefix, const std::string& header) {
    install_gcc(prefix + "/toolchain");
    write(prefix + "/include/n.h", header);
  }

  Seen load_under(const std::string& prefix, const std::string& preamble = "#include <n.h>") {
    return load(returning("N", {"-I" + path(prefix + "/include")}, preamble,
                          path(prefix + "/toolchain/bin/gcc")));
  }
};

TEST_F(Prefixes, TheSameToolchainAndHeadersElsewhereHit) {
  install("a", "#include <stddef.h>\n#define N 1\n");
  EXPECT_EQ(load_under("a"), compiled(1));
  fs::rename("a", "b");
  EXPECT_EQ(load_under("b"), hit(1));
}

TEST_F(Prefixes, EachIsCheckedAgainstItsOwnFiles) {
  install("a", "#define N 1\n");
  install("b", "#define N 2\n");
  EXPECT_EQ(load_under("a"), compiled(1));
  EXPECT_EQ(load_under("b"), compiled(2));
}

TEST_F(Prefixes, AResultThatHoldsItsPathsIsKeptForEachPlace) {
  const std::string header = "const char name[] = __FILE__;\n#define N sizeof(name)\n";
  const auto size = static_cast<int>(path("a/include/n.h").size()) + 1;
  install("a", header);
  install("bb", header);
  EXPECT_EQ(load_under("a"), compiled(size));
  EXPECT_EQ(load_under("bb"), compiled(size + 1));
  EXPECT_EQ(load_under("a"), hit(size));
  EXPECT_EQ(load_under("bb"), hit(size + 1));
}

TEST_F(Prefixes, AHeaderNamedByItsAbsolutePathIsCheckedThere) {
  install("a", "#define N 1\n");
  install("b", "#define N 1\n");
  const std::string include = "#include \"" + path("a/include/n.h") + "\"";
  EXPECT_EQ(load_under("a", include), compiled(1));
  write("a/include/n.h", "#define N 2\n");
  EXPECT_EQ(load_under("b", include), compiled(2));
}

}  // namespace
}  // namespace hotstart::test
