// Real make and ninja under `hotstart run --dir`. Each host has a cache of its own.

#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

class BuildTools : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    std::filesystem::create_directory(top / "remote");
    set_variable("HOTSTART_REMOTE", "file://" + path("remote"));
    write_script("env/bin/python3", "");
    put_first_on_path("env/bin");
    write("source", "old\n");
    write("header", "1\n");
    shell("touch -d 2020-01-01 source header");
    // It reads a header that only its depfile tells of.
    write_script("compile", "cd " + top.path().native() + R"sh(
      printf . >> compiles; cat source header > $1; echo "$2: $PWD/header" > $1.d)sh");
    write("Makefile",
          "$(TOOL)/lib: $(TOOL)/object; @cp $< $@\n"
          "$(TOOL)/object: source header; @./compile $@ $@\n");
    write("plan", "rule compile\n command = " + path("compile") + " $$PWD/$out $out\n" +
                      " depfile = $out.d\n deps = gcc\nrule link\n command = cp $in $out\n" +
                      "build object: compile " + path("source") + "\nbuild lib: link object\n");
    write_script("with_make", "make -s; cat $TOOL/lib");
    write_script("with_ninja", R"sh(
      mkdir -p $TOOL/build; cp plan $TOOL/build/build.ninja
      ninja -C $TOOL/build > /dev/null; cat $TOOL/build/lib)sh");
  }

  /// At the same path as before, but with only what the remote has.
  static std::string on_new_host(const std::string& job) {
    shell("rm -rf cache");
    return on_same_host(job);
  }
  static std::string on_same_host(const std::string& job) {
    return shell("HOTSTART_DIR=$PWD/cache " HOTSTART_CLI " run --dir TOOL -- sh -c '" + job + "'");
  }
  [[nodiscard]] std::size_t compiles() const { return read_file(top / "compiles").size(); }
};

TEST_F(BuildTools, ANewHostBuildsItsOwnSourceWhateverItsTime) {
  for (const std::string tool : {"./with_make", "./with_ninja"}) {
    on_new_host(tool);
    for (const std::string time : {"2020-01-01", "2001-01-01", "@1", "now", "2020-01-01"}) {
      const std::string text = tool + time + std::to_string(compiles()) + "\n";
      write("source", text);
      shell("touch -d " + time + " source");
      EXPECT_EQ(on_new_host(tool), text + "1\n");
    }
  }
}

TEST_F(BuildTools, NinjaBuildsNothingOnANewHostUntilAFileThatItReadDiffers) {
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n1\n");
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n1\n");
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n1\n");
  EXPECT_EQ(compiles(), 1U);
  shell("echo 2 > header; touch -d @0 header source");
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n2\n");
  shell("echo 3 > header; touch -d @0 header");
  EXPECT_EQ(on_same_host("./with_ninja"), "old\n3\n");
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n3\n");
  EXPECT_EQ(compiles(), 3U);
}

TEST_F(BuildTools, ASourceThatChangedAfterItsBuildIsNotTakenToHaveBeenBuilt) {
  on_new_host("./with_ninja; sleep 0.05; echo new > source; touch -d 2020-01-01 source");
  EXPECT_EQ(on_new_host("./with_ninja"), "new\n1\n");
}

TEST_F(BuildTools, ABuildWhoseHeadersNinjaDoesNotLogIsMadeAgain) {
  shell("sed -i /deps/d plan");
  on_new_host("./with_ninja");
  shell("echo 2 > header; touch -d 2020-01-01 header");
  EXPECT_EQ(on_new_host("./with_ninja"), "old\n2\n");
}

TEST_F(BuildTools, AnOutputThatAKilledCompilerRewroteIsNotSealed) {
  write("plan", read_file(top / "plan") + "build other: link " + path("header") + "\n");
  write_script("job", R"sh(
    ./with_ninja; test -e die || exit 0
    sleep 0.5; sh -c 'echo ha > $TOOL/build/lib; kill -9 $$'
    rm $TOOL/build/other; ninja -C $TOOL/build other > /dev/null)sh");
  on_new_host("touch die; ./job; rm die");
  EXPECT_EQ(on_new_host("./job"), "old\n1\n");
}

// The tool's own key is only its file's name.
TEST_F(BuildTools, AHostWithAnotherHeaderOrSourceOrCompilerCompilesForItself) {
  write("k.c", "#include <value.h>\nVALUE\n");
  write_script("tool",
               "test -e $TOOL/out || { sh command > $TOOL/tmp; mv $TOOL/tmp $TOOL/out; }\n"
               "cat $TOOL/out");
  const std::string site = "env/lib/python3.12/site-packages/";
  write(site + "a-1.dist-info/direct_url.json",
        R"({"dir_info": {"editable": true}, "url": "file://)" + path("an%20edit") + "\"}");
  write(site + "b.pth", "import os\n" + path("listed") + '\n');
  write("settings.toml", "compiler = \"" + path("tarball/bin/translate") + "\"\n");
  set_variable("PYTHONPATH", path("modules"));
  set_variable("CPATH", path("headers"));
  set_variable("CFLAGS", "-O2 -I" + path("flagged"));
  set_variable("TOOL_SETTINGS", path("settings.toml"));
  for (const std::string file :
       {"env/include/sub/value", "headers/value.h", "flagged/value.cuh", "an edit/a/kernel.py",
        "listed/b/kernel.cu", "modules/c.py", "tarball/bin/translate"}) {
    write("command", "tail -n 1 '" + file + "'");
    for (const std::string version : {"1", "2"}) {
      write_script(file, file + version);
      EXPECT_THAT(on_new_host("./tool"), ::testing::StartsWith(file + version));
    }
  }
  write("an edit/train.log", "");
  write("an edit/.git/hook.py", "");
  write("command", "echo compiled again");
  EXPECT_THAT(on_new_host("./tool"), ::testing::StartsWith("tarball"));
}

TEST_F(BuildTools, HeadersCountHoweverTheCommandOrItsScriptLeadsToThem) {
  const std::string tool =
      "test -e $TOOL/out || { cat */k.h > $TOOL/tmp; mv $TOOL/tmp $TOOL/out; }\ncat $TOOL/out";
  write_script("tool", tool);
  write_script("launch", "export CPATH=\"/absent:inc\"\n" + tool);
  write("options", "-Iinc");
  int version = 0;
  for (const char* command : {"./tool -I inc", "./tool @options", "./launch",
                              "env CPATH=inc ./tool", "env PYTHONPATH=:/absent ./tool"}) {
    for (int run = 0; run < 2; ++run) {
      write("inc/k.h", std::to_string(++version));
      EXPECT_THAT(on_new_host(command), ::testing::StartsWith(std::to_string(version))) << command;
    }
  }
}

TEST_F(BuildTools, NeitherBuildsAgainWhatThisHostBuilt) {
  for (const std::string tool : {"./with_make", "./with_ninja"}) {
    on_same_host(tool);
    const std::size_t before = compiles();
    EXPECT_EQ(on_same_host(tool), "old\n1\n");
    EXPECT_EQ(compiles(), before);
  }
}

}  // namespace
}  // namespace hotstart::test
