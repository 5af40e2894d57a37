#include <random>

#include "support/workspace.hpp"
#include "toolchain/depfile.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

TEST(Depfile, GivesThePrerequisitesOfAllRules) {
  EXPECT_EQ(parse_depfile(""), Words{});
  EXPECT_EQ(parse_depfile("a.o b.o: a.c \\\n  a.h\\\r\n b.h\r\n\na.h:\n# note\nc : | d"),
            (Words{"a.c", "a.h", "b.h", "d"}));
}

TEST(Depfile, UndoesEscapes) {
  EXPECT_EQ(parse_depfile(R"(a\ b\:c.o: a\ b $$x \#y c\d e\\\ f g\\ h i:j k\:l)"),
            (Words{"a b", "$x", "#y", R"(c\d)", R"(e\ f)", R"(g\)", "h", "i:j", "k:l"}));
}

TEST(Depfile, RefusesTextThatIsNoRule) {
  EXPECT_THROW(parse_depfile("a.o a.c\n"), Uncacheable);
  EXPECT_THROW(parse_depfile("a.o: a.c\nb.h"), Uncacheable);
}

using Parsing = test::Workspace;

TEST_F(Parsing, AnyHeaderNameComesBackFromTheDepfileThatGccWrites) {
  constexpr std::string_view kLetters = "ab $#:\\%;=|*\t\xc3";
  std::mt19937 random(1);
  Words names{"source.c"};
  std::string source;
  for (int i = 0; i < 200; ++i) {
    std::string name;
    for (int j = 0; j < 4; ++j) name += kLetters[random() % kLetters.size()];
    // gcc leaves a colon as it is, so a backslash before one reads as an escape.
    if (name.find("\\:") != std::string::npos) continue;
    names.push_back(name + std::to_string(i));
    write(names.back(), std::to_string(i));
    source += "#include \"" + names.back() + "\"\n";
  }
  write("source.c", source);
  EXPECT_EQ(parse_depfile(shell("gcc -MM source.c")), names);
}

TEST_F(Parsing, ResponseFilesExpandInPlaceAndALoopEnds) {
  write("a", R"(-O1 "x y" 'p"q' r\ s "" @b @missing)");
  write("b", "-g\n");
  write("loop", "@loop @loop");
  Words files;
  EXPECT_EQ(expand_response_files({"1", "@a", "-optf", "b", "2"}, files),
            (Words{"1", "-O1", "x y", "p\"q", "r s", "", "-g", "@missing", "-g", "2"}));
  EXPECT_EQ(expand_response_files({"@loop"}, files).front(), "@loop");
}

TEST(Driver, IsKnownByItsName) {
  for (const char* name : {"cc", "g++", "x86_64-linux-gnu-gcc-12", "clang++-19", "gcc-13.2"}) {
    EXPECT_EQ(driver_named(name), Driver::gcc_or_clang) << name;
  }
  for (const char* name : {"", "12", "ptxas", "gcc-ar", "clang-tidy-19", "c++filt", "a.cc"}) {
    EXPECT_EQ(driver_named(name), Driver::unknown) << name;
  }
  EXPECT_EQ(driver_named("nvcc"), Driver::nvcc);
}

}  // namespace
}  // namespace hotstart::toolchain
