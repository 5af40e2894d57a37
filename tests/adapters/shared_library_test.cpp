#include <cerrno>
#include <optional>

#include "adapters/fixture.hpp"
#include "adapters/shared_library/recipe.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

using SharedLibraryTest = JitTest;

TEST_F(SharedLibraryTest, GivesTypedFunctionsAndVariablesOfCxxSource) {
  set_variable("CXX", std::nullopt);
  Cache cache = open();
  const SharedLibrary library(cache, {.text = R"(
    template <class T> T twice(T x) { return x + x; }
    extern "C" { int calls = 0; double f(double x) { ++calls; return twice(x); } })"});
  EXPECT_EQ(library.symbol<double(double)>("f")(1.25), 2.5);
  EXPECT_EQ(*library.symbol<int>("calls"), 1);
  EXPECT_PRED2(has, message_of<UsageError>([&] { return library.symbol<int()>("twice"); }),
               "no symbol 'twice'");
}

TEST_F(SharedLibraryTest, ACopyOutlivesTheOriginalAndTheCache) {
  std::optional<SharedLibrary> copy;
  {
    Cache cache = open();
    const SharedLibrary library(cache, returning("7"));
    copy = library;
  }
  EXPECT_TRUE(std::filesystem::exists(copy->path()));
  EXPECT_EQ(copy->symbol<int()>("f")(), 7);
}

TEST_F(SharedLibraryTest, AHitStartsNoProcess) {
  const Source source = returning("EOF", {"-march=native", "-lm"}, "#include <stdio.h>");
  EXPECT_EQ(load(source), compiled(-1));
  const Spawns spawns;
  EXPECT_EQ(load(source), hit(-1));
  EXPECT_EQ(spawns.count, 0);
}

TEST_F(SharedLibraryTest, SourceFlagsAndLanguageEachHaveTheirOwnEntry) {
  EXPECT_EQ(load(returning("N", {"-DN=1"})), compiled(1));
  EXPECT_EQ(load(returning("N", {"-DN=2"})), compiled(2));
  EXPECT_EQ(load(returning("-N", {"-DN=1"})), compiled(-1));
  EXPECT_EQ(load(returning("N", {"-DN=1"})), hit(1));

  Source source = returning("sizeof('a')", {}, "#ifdef __cplusplus\nextern \"C\" int f();\n#endif");
  EXPECT_EQ(load(source), compiled(4));
  source.language = SharedLibrary::Language::cxx;
  EXPECT_EQ(load(source), compiled(1));
}

TEST_F(SharedLibraryTest, TheVariableNamesTheCompilerWithItsFlags) {
  const Source source = returning("N", {}, "", "");
  set_variable("CC", "gcc '-DN=1 + 2'");
  EXPECT_EQ(load(source), compiled(3));
  set_variable("CC", "ccache gcc '-DN=1 + 2'");
  EXPECT_EQ(load(source), hit(3));
}

TEST_F(SharedLibraryTest, ACompileErrorCarriesTheCompilersMessageAndIsNotStored) {
  for (const char* compiler : {"gcc", HOTSTART_TEST_CLANG}) {
    Cache cache = open();
    try {
      const SharedLibrary library(cache, returning("no_such_name", {}, "", compiler));
      ADD_FAILURE() << "it compiled";
    } catch (const jit::CompileError& error) {
      EXPECT_PRED2(has, error.what(), std::string(compiler) + " failed with status 1\n");
      EXPECT_TRUE(error.log().starts_with("source.c:")) << error.log();
      EXPECT_PRED2(has, error.log(), "no_such_name");
    }
    EXPECT_EQ(cache.stats().entries, 0);
  }
}

TEST_F(SharedLibraryTest, BadInputIsAnErrorThatNamesTheCause) {
  EXPECT_PRED2(has, message_of<UsageError>([&] { return load(returning("1", {}, "", "no-cc")); }),
               "cannot find the compiler 'no-cc'");
  EXPECT_PRED2(has, message_of<UsageError>([&] { return load(returning("1", {{"-g\0x", 4}})); }),
               "NUL");
  EXPECT_PRED2(
      has, message_of<jit::CompileError>([&] { return load(returning("1", {"-fsyntax-only"})); }),
      "wrote no library");
  Spawns spawns;
  spawns.error = EAGAIN;
  EXPECT_PRED2(has, message_of<Error>([&] { return load(returning("1")); }), "cannot run");
}

TEST_F(SharedLibraryTest, AnEntryThatTheLoaderRefusesIsRejectedAndRebuilt) {
  const Source source = returning("5");
  open().put(jit::Recipe(source, host()).key(), {{jit::Recipe::kMember, "not a library"}});

  Cache readonly({.dir = top / "cache", .readonly = true});
  EXPECT_EQ(SharedLibrary(readonly, source).symbol<int()>("f")(), 5);

  Cache cache = open();
  EXPECT_EQ(SharedLibrary(cache, source).symbol<int()>("f")(), 5);
  EXPECT_EQ(cache.stats().rejections, 1);
  EXPECT_EQ(cache.stats().compiles, 1);
  EXPECT_EQ(load(source), hit(5));
}

TEST_F(SharedLibraryTest, ASourceThatCannotBeStoredWarnsOnce) {
  LogCapture log;
  Cache cache = open();
  for (int i = 0; i < 2; ++i) static_cast<void>(SharedLibrary(cache, returning("sizeof __DATE__")));
  ASSERT_EQ(log.warnings().size(), 1U);
  EXPECT_TRUE(log.mentions(": source.c mentions __DATE__"));
}

TEST_F(SharedLibraryTest, ItsKeyRejectsItsEntry) {
  Cache cache = open();
  cache.reject(SharedLibrary(cache, returning("5")).key(), "it is too slow");
  EXPECT_EQ(load(returning("5")), compiled(5));
}

TEST_F(SharedLibraryTest, ALibraryThatNeverLoadsIsCompiledOnceAndGivesTheLoadersReason) {
  Cache cache = open();
  const Source source = returning("nowhere()", {}, "int nowhere(void);");
  EXPECT_PRED2(has, message_of<Error>([&] { return SharedLibrary(cache, source); }),
               "undefined symbol: nowhere");
  EXPECT_EQ(cache.stats().compiles, 1);
  EXPECT_EQ(cache.stats().rejections, 1);
}

TEST_F(SharedLibraryTest, ACompileThatNoDriverCanAccountForIsStoredOnlyIfItIsTraced) {
  Cache cache = open();
  const SharedLibrary library(cache, returning("3", {"-fprofile-use", "-w"}));
  EXPECT_EQ(library.symbol<int()>("f")(), 3);
  EXPECT_EQ(cache.stats().entries > 0, is_traced());
}

}  // namespace
}  // namespace hotstart::test
