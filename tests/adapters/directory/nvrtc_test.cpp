// `hotstart run --dir` on a tool that compiles inside its own process, and whose only key is its
// file's name.

#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

using RunDirWithNvrtc = Workspace;

TEST_F(RunDirWithNvrtc, HostsShareOnlyIfItWouldReadTheSameHeaders) {
  std::filesystem::create_directory(top / "remote");
  set_variable("HOTSTART_REMOTE", "file://" + path("remote"));
  set_variable("HOTSTART_DIR", path("cache"));
  write_script("tool",
               "test -e $TOOL/out || { printf 'built '; " NVRTC_PROGRAM
               " $PWD/first $PWD/inc > $TOOL/tmp; mv $TOOL/tmp $TOOL/out; }; cat $TOOL/out");
  const auto on_new_host = [&](const std::string& folder, const std::string& value) {
    write(folder + "/value.cuh", "#define VALUE \"" + value + "\"\n");
    return shell("rm -rf cache; " HOTSTART_CLI " run --dir TOOL -- ./tool");
  };
  EXPECT_EQ(on_new_host("inc", "1"), "built 1");
  EXPECT_EQ(on_new_host("inc", "2"), "built 2");
  EXPECT_EQ(on_new_host("inc", "1"), "1");
  EXPECT_EQ(on_new_host("first", "3"), "built 3");
}

}  // namespace
}  // namespace hotstart::test
