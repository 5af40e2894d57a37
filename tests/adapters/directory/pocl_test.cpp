// `hotstart run --dir` on a real tool, whose own log says whether it compiled.

#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

class RunDirWithPocl : public Workspace {
 protected:
  /// How many of its two steps PoCL had to take: source to bitcode, and bitcode to a library.
  int compiles(const std::string& host, int factor) {
    std::filesystem::create_directories(top / "remote");
    const os::Outcome outcome =
        os::run({{HOTSTART_CLI, "run", "--dir", "POCL_CACHE_DIR", "--", POCL_PROGRAM,
                  std::to_string(factor)},
                 {"HOTSTART_DIR=" + path(host), "HOTSTART_REMOTE=file://" + path("remote"),
                  "OCL_ICD_VENDORS=pocl.icd", "POCL_KERNEL_CACHE=1", "POCL_DEBUG=llvm,general"}});
    EXPECT_EQ(outcome.out, std::to_string(14 * factor) + "\n") << outcome.err;
    const auto says = [&](const char* text) { return outcome.err.find(text) != std::string::npos; };
    return (says("Writing program.bc") ? 1 : 0) + (says("Linking final module") ? 1 : 0);
  }
};

TEST_F(RunDirWithPocl, ANewHostCompilesNothingThatOthersHave) {
  EXPECT_EQ(compiles("a", 3), 2);
  EXPECT_EQ(compiles("b", 5), 2);
  EXPECT_EQ(compiles("c", 3), 0);
  EXPECT_EQ(compiles("c", 5), 0);

  shell("for library in $(find c/v1/directories -name '*.so'); do truncate -s 100 $library; done");
  EXPECT_EQ(compiles("c", 3), 0);
  EXPECT_EQ(shell("find c/v1/directories -size -101c -name '*.so'"), "");
}

}  // namespace
}  // namespace hotstart::test
