#include "kernel_contract.hpp"

#include <deque>

#include "hotstart/jit/compile_error.hpp"
#include "support/expect.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;

TEST_P(KernelContract, EightColdProcessesCompileOnce) {
  SharedCounter ready;
  SharedCounter compiles;
  std::deque<Child> children;
  for (int i = 0; i < 8; ++i) {
    children.emplace_back([&] {
      ready.arrive_and_await(8);
      const auto [value, count] = load({"", "6 * 7"});
      EXPECT_EQ(value, 42);
      if (count > 0) compiles.add();
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(compiles.value(), 1);
}

TEST_P(KernelContract, TheSourceTheOptionsAndTheVariablesAreInTheKey) {
  in_new_process([&] {
    const Kernel kernel{"", "A + 1", {"-DA=1"}};
    EXPECT_EQ(load(kernel), compiled(2));
    EXPECT_EQ(load(kernel), hit(2));
    EXPECT_TRUE(misses({"", "A + 2", {"-DA=1"}}));
    EXPECT_TRUE(misses({"", "A + 1", {"-DA=2"}}));
    set_variable(GetParam().variable, "-w");
    EXPECT_TRUE(misses(kernel));
  });
}

TEST_P(KernelContract, AnEditedShadowingOrRemovedHeaderIsAMiss) {
  in_new_process([&] {
    write("late/outer.h", "#include \"sub/inner.h\"\n");
    write("late/sub/inner.h", "#include <value.h>\n");
    write("late/value.h", "#define VALUE 1\n");
    const Kernel kernel{"#include <outer.h>", "VALUE", {"-Iearly", "-I", path("late")}};
    EXPECT_EQ(load(kernel), compiled(1));
    EXPECT_EQ(load(kernel), hit(1));
    write("late/value.h", "#define VALUE 2\n");
    EXPECT_EQ(load(kernel), compiled(2));
    write("early/value.h", "#define VALUE 3\n");
    EXPECT_EQ(load(kernel), compiled(3));
    fs::remove("early/value.h");
    EXPECT_TRUE(misses(kernel));
    fs::remove("late/value.h");
    EXPECT_TRUE(has(message_of<jit::CompileError>([&] { return load(kernel); }), "value.h"));
  });
}

// Each spelling includes a header that adds 1, which shows that the compiler does read it.
TEST_P(KernelContract, AHeaderIsFoundHoweverItIsSpelled) {
  const std::vector<std::pair<std::string, std::string>> spellings{
      {"beside.h", "#include \"beside.h\""},
      {"inc/spaced.h", " /* a\n */ # /* b\n */ include/**/<spaced.h> // c"},
      {"inc/spliced.h", "#inc\\\nlude \\\r\n<spli\\\nced.h>"},
      {"inc/digraph.h", "%:include <digraph.h>"},
      {"inc/d/slashes.h", "#include <d//slashes.h>"},
      {"inc/it's.h", "#include <it's.h>"},
      {"inc/object.h", "#define OBJECT <object.h>\n#include OBJECT"},
      {"inc/option.h", "#include FROM_OPTION"},
      {"inc/std/call.h", "#define STD(name) <std/name.h>\n#include STD(call)"},
      {"inc/tile_32.h",
       "#define QUOTE_(...) #__VA_ARGS__\n#define QUOTE(x) QUOTE_(x)\n"
       "#define JOIN_(a, b) a ## b\n#define JOIN(a, b) JOIN_(a, b)\n"
       "#include QUOTE(JOIN(tile_, TILE).h)"},
      {"inc/second.h", "#define PICK \"first.h\"\n#undef PICK\n#include <picks.h>\n#include PICK"},
      {"inc/relative.h", "#include <d/up.h>"},
      {path("absolute.h"), "#include \"" + path("absolute.h") + '"'}};
  write("inc/picks.h", "#define PICK \"second.h\"\n");
  write("inc/d/up.h",
        "#ifndef UP\n#define UP\n#include \"../d/up.h\"\n#include \"../relative.h\"\n#endif\n");
  Kernel kernel{
      "enum { kCount = 0\n", "kCount", {"-Iinc", "-DFROM_OPTION=<option.h>", "-D", "TILE=32"}};
  for (const auto& [file, directive] : spellings) {
    write(file, "+ 1\n");
    kernel.preamble += directive + '\n';
  }
  kernel.preamble += "};";

  in_new_process([&] {
    EXPECT_EQ(load(kernel), compiled(static_cast<int>(spellings.size())));
    for (const auto& [file, directive] : spellings) {
      write(file, "+ 2\n");
      EXPECT_TRUE(misses(kernel)) << directive;
      write(file, "+ 1\n");
    }
    EXPECT_FALSE(misses(kernel));
  });
}

TEST_P(KernelContract, AHeaderThatWasTestedForIsAMissWhenItAppears) {
  const std::vector<std::pair<std::string, std::string>> conditions{
      {"inc/angle.h", "__has_include(<angle.h>)"},
      {"inc/d/quoted.h", "defined(__has_include) && __has_include(\"quoted.h\")"},
      {"inc/named.h", "__has_include(NAME)"},
      {"inc/wrapped.h", "HAS(<wrapped.h>)"},
      {"inc/std/nested.h", "HAS_STD(nested)"},
      {"inc/aliased.h", "ALIAS(<aliased.h>)"},
      {"inc/pasted.h", "FEATURE(PASTED)"}};
  std::string tests = R"(
#define NAME <named.h>
#define HAS(name) __has_include(name)
#define HAS_STD(name) HAS(<std/name.h>)
#define ALIAS HAS
#define FEATURE(name) FEATURE_##name()
#define FEATURE_PASTED() HAS(<pasted.h>)
)";
  for (const auto& [file, condition] : conditions) tests += "#if " + condition + "\n+ 1\n#endif\n";
  write("inc/d/tests.h", tests);
  const Kernel kernel{"enum { kCount = 1\n#include <d/tests.h>\n};", "kCount", {"-Iinc"}};

  in_new_process([&] {
    EXPECT_EQ(load(kernel), compiled(1));
    for (const auto& [file, condition] : conditions) {
      write(file, "");
      EXPECT_TRUE(misses(kernel)) << condition;
      fs::remove(file);
      fs::remove("inc/std");
    }
    EXPECT_FALSE(misses(kernel));
    for (const auto& [file, condition] : conditions) write(file, "");
    EXPECT_EQ(load(kernel), compiled(1 + static_cast<int>(conditions.size())));
  });
}

TEST_P(KernelContract, AMovedTreeIsAHitOnItsOwnFiles) {
  in_new_process([&] {
    write("a/inc/value.h", "#define VALUE 1\n");
    write("a/work/local.h", "#define LOCAL 10\n");
    const auto in = [&](const std::string& tree) {
      fs::current_path(path(tree + "/work"));
      return Kernel{"#include <value.h>\n#include \"local.h\"",
                    "VALUE + LOCAL",
                    {"-I" + path(tree + "/inc")}};
    };
    EXPECT_EQ(load(in("a")), compiled(11));
    fs::copy(path("a"), path("b"), fs::copy_options::recursive);
    write("a/inc/value.h", "#define VALUE 2\n");
    EXPECT_EQ(load(in("b")), hit(11));
    EXPECT_TRUE(misses(in("a")));
    write("b/work/local.h", "#define LOCAL 20\n");
    EXPECT_TRUE(misses(in("b")));
  });
}

TEST_P(KernelContract, AResultThatDependsOnItsPlaceServesOnlyThatPlace) {
  in_new_process([&] {
    const auto in = [&](const std::string& tree) {
      write(tree + "/size.h", "enum { VALUE = sizeof(__FILE__) };\n");
      return Kernel{"#include <size.h>", "VALUE", {"-I" + path(tree)}};
    };
    const auto size = static_cast<int>(path("a/size.h").size() + 1);
    EXPECT_EQ(load(in("a")), compiled(size));
    EXPECT_EQ(load(in("abc")), compiled(size + 2));
    EXPECT_EQ(load(in("a")), hit(size));
    EXPECT_EQ(load(in("abc")), hit(size + 2));

    const Kernel debugged{"", "1", {GetParam().debug_option}};
    EXPECT_EQ(load(debugged), compiled(1));
    EXPECT_FALSE(misses(debugged));
    fs::current_path("a");
    EXPECT_TRUE(misses(debugged));
  });
}

TEST_P(KernelContract, AHeaderThatOnlyTheCompilerCanNameIsNeverStored) {
  in_new_process([&] {
    LogCapture log;
    write("3", "#define VALUE 5\n");
    const Kernel kernel{
        "#define QUOTE_(x) #x\n#define QUOTE(x) QUOTE_(x)\n#include QUOTE(__LINE__)"};
    EXPECT_EQ(load(kernel).first, 5);
    EXPECT_TRUE(log.mentions("only the compiler knows __LINE__"));
    EXPECT_EQ(open().stats().entries, 0U);
  });
}

TEST_P(KernelContract, AHeaderThatABuiltInMacroNamesIsNeverStale) {
  in_new_process([&] {
    LogCapture log;
    // Each compiler has one of the two, and a fallback says nothing of its value.
    const Kernel kernel{R"(
#define QUOTE_(x) #x
#define QUOTE(x) QUOTE_(x)
#ifndef FLT_DIG
#define FLT_DIG cudaArrayLayered
#endif
#include QUOTE(FLT_DIG))"};
    for (const int value : {1, 2}) {
      for (const char* name : {"6", "0x01"}) write(name, "#define VALUE " + std::to_string(value));
      EXPECT_EQ(load(kernel).first, value);
    }
    EXPECT_TRUE(log.mentions("a macro of the compiler's own"));
  });
}

TEST_P(KernelContract, NorIsOneWhoseMacroTheCompilerDefinesOverAnOption) {
  in_new_process([&] {
    const LogCapture log;
    for (const std::string name : {"FLT_DIG", "cudaArrayLayered"}) {
      const Kernel kernel{"#define Q_(x) #x\n#define Q(x) Q_(x)\n#include Q(" + name + ')',
                          "VALUE",
                          {"-D" + name + "=given"}};
      write("given", "#define VALUE 3");
      int first = 0;
      for (const int value : {1, 2}) {
        for (const char* file : {"6", "0x01"})
          write(file, "#define VALUE " + std::to_string(value));
        if (value == 1) first = load(kernel).first;
      }
      EXPECT_EQ(load(kernel).first, first == 3 ? 3 : 2) << name;
    }
  });
}

TEST_P(KernelContract, ATestThatIsReachedByAPastedNameIsNeverStale) {
  in_new_process([&] {
    const LogCapture log;
    const std::vector<std::pair<std::string, std::string>> cases{
        {"#define HAS_X(name) __has_include(name)", R"(JOIN(HAS_, X)("x.h"))"},
        {"#define HAS_X __has_include", R"(JOIN(HAS_, X)("x.h"))"},
        {"", R"(JOIN(__has_, include)("x.h"))"},
        {R"(#define HAS_X __has_include("x.h"))", "JOIN(HAS_, X)"}};
    for (const auto& [macro, call] : cases) {
      write("inc/d/test.h", "#if " + call + "\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n");
      const Kernel kernel{
          "#define JOIN(a, b) a##b\n" + macro + "\n#include <d/test.h>", "VALUE", {"-Iinc"}};
      EXPECT_EQ(load(kernel).first, 1) << macro;
      write("inc/d/x.h", "");
      EXPECT_EQ(load(kernel).first, 2) << macro;
      fs::remove("inc/d/x.h");
    }
  });
}

TEST_P(KernelContract, AHeaderInThePlaceOfADirectoryIsAMiss) {
  in_new_process([&] {
    fs::create_directories("early/value");
    write("late/value", "#define VALUE 1\n");
    const Kernel kernel{"#include <value>", "VALUE", {"-Iearly", "-Ilate"}};
    EXPECT_EQ(load(kernel), compiled(1));
    EXPECT_EQ(load(kernel), hit(1));
    fs::remove("early/value");
    write("early/value", "#define VALUE 2\n");
    EXPECT_EQ(load(kernel), compiled(2));
  });
}

TEST_P(KernelContract, AResultThatMayHoldTheTimeIsNeverStored) {
  in_new_process([&] {
    LogCapture log;
    EXPECT_EQ(load({"enum { VALUE = sizeof(__TIME__) };"}).first, 9);
    EXPECT_TRUE(log.mentions("mentions __TIME__"));
    EXPECT_EQ(open().stats().entries, 0U);
  });
}

TEST_P(KernelContract, ACompileErrorGivesTheWholeLogAndStoresNothing) {
  in_new_process([&] {
    const std::string long_name(5000, 'x');
    try {
      static_cast<void>(
          load({"enum { kFirst = " + long_name + ", kSecond = last_mistake };", "1"}));
      ADD_FAILURE() << "nothing was thrown";
    } catch (const jit::CompileError& error) {
      EXPECT_TRUE(has(error.log(), long_name));
      EXPECT_TRUE(has(error.log(), "last_mistake"));
    }
    EXPECT_TRUE(has(message_of<jit::CompileError>([&] { return load({"", "1", {"--no-such"}}); }),
                    "--no-such"));
    EXPECT_TRUE(
        has(message_of<UsageError>([&] { return load({std::string(1, '\0'), "1"}); }), "NUL"));
    EXPECT_EQ(open().stats().entries, 0U);
  });
}

}  // namespace
}  // namespace hotstart::test
