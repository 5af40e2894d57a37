// What the contract cannot show on both compilers.

#include "toolchain/header_search.hpp"

#include <sys/stat.h>

#include <random>

#include "support/expect.hpp"
#include "support/workspace.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::test {
namespace {

class HeaderSearchTest : public Workspace {
 protected:
  static toolchain::Inputs search(const std::string& text) {
    toolchain::HeaderSearch search({"-I."});
    search.add_text("", text);
    return search.finish();
  }

  static std::string refusal(const std::string& text) {
    return message_of<toolchain::Uncacheable>([&] { search(text); });
  }
};

TEST_F(HeaderSearchTest, FollowsWhatOnlySomeDialectsAccept) {
  for (const char* const text : {
           "\xEF\xBB\xBF#include <x.h>",
           "int a;\r#include <x.h>\r",
           "?\?=inc?\?/\nlude <x.h>",
           "// why?\?/\n#include <x.h>",
           "#include_next <x.h>",
           "#import \"x.h\"",
           "#embed \"x.h\" limit(1)",
           "#if 1'0 && __has_embed(<x.h> limit(1)) && 1'0",
           "#if 0\n#elif __has_include_next(<x.h>)",
           "const char* s = R\"(\n/*)\";\n#include <x.h>\n// */",
           "#define PAIR x, h\n#define DOT(a, b) <a.b>\n#define M(p) DOT(p)\n#include M(PAIR)",
           "#define x <x.h>\n#include x",
           "#define J(a, b, c) <a##b##c.h>\n#include J(, x, )",
           "#define N(a) <a.h>\n#define V(a, rest...) N(a, ##rest)\n#include V(x)",
       }) {
    EXPECT_TRUE(search(text).absent.contains("x.h")) << text;
  }
}

TEST_F(HeaderSearchTest, PassesOverWhatNamesNoHeader) {
  for (const char* const text : {"#ifdef CONFIG\n#include CONFIG\n#endif", "/*\n#include it :)\n*/",
                                 "#if defined __has_include", "#include", "#define", "# /*"}) {
    EXPECT_TRUE(search(text).absent.empty()) << text;
  }
}

TEST_F(HeaderSearchTest, StopsAtOnceOnMacrosThatGrowWithoutEnd) {
  EXPECT_TRUE(has(refusal("#define A B B\n#define B A A\n#if __has_include(A)"), "many ways"));
  std::string many;
  for (int i = 0; i < 100'000; ++i) many += " x";
  EXPECT_TRUE(has(refusal("#define F(x)" + many + "\n#include F(" + many + ")"), "many ways"));
}

TEST_F(HeaderSearchTest, RefusesWhatItCannotBound) {
  EXPECT_TRUE(has(refusal("#define A B B\n#define B A A\n#include A"), "too many ways"));
  EXPECT_TRUE(has(refusal("#define CALL(f, x) f(x)\n#if CALL(__has_include, <x.h>)"),
                  "without its argument"));
  EXPECT_TRUE(has(refusal("#define H <sm/__CUDA_ARCH__.h>\n#include H"), "__CUDA_ARCH__"));
  EXPECT_TRUE(has(refusal(R"(asm(".incbin \"data\"");)"), "inline assembly"));
  EXPECT_TRUE(has(refusal(R"(asm("nop\n.incbin \"data\"");)"), "inline assembly"));
  ASSERT_EQ(mkfifo("pipe.h", 0600), 0);
  EXPECT_TRUE(has(refusal("#include <pipe.h>"), "pipe.h is not a plain file"));
}

TEST_F(HeaderSearchTest, AHeaderBehindALinkHasItsOwnNeighbours) {
  write("real/x.h", "#include \"y.h\"\n");
  std::filesystem::create_symlink("real/x.h", "x.h");
  EXPECT_EQ(search("#include <real/x.h>\n#include <x.h>").absent,
            (std::set<std::string>{"real/y.h", "y.h"}));
}

TEST_F(HeaderSearchTest, AnyTextEndsInAnAnswerOrARefusal) {
  const std::vector<std::string> parts{"\n#define ", "\n#include ", "\n#if ", "__has_include",
                                       "A",          "B",           "A(x)",   "x",
                                       " ",          "(",           ")",      ",",
                                       "...",        "#",           "##",     "<",
                                       ">",          "\"",          "'",      "\\",
                                       "/",          "*",           "?\?",    "<x>"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): it must repeat.
  int answers = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string text;
    for (int i = 0; i < 24; ++i) text += parts[random() % parts.size()];
    try {
      EXPECT_TRUE(search(text + " */\n\n#include <last.h>").absent.contains("last.h")) << text;
      ++answers;
    } catch (const toolchain::Uncacheable&) {
      // A refusal is always safe.
    }
  }
  EXPECT_GT(answers, 500) << "most texts should get an answer";
}

}  // namespace
}  // namespace hotstart::test
