#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/process.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {

/// A test that works with real compilers in a directory of its own, which is its working directory.
/// The variables that it sets are put back afterwards.
class Workspace : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(top.path()); }

  void TearDown() override {
    std::filesystem::current_path(started_in_);
    for (const auto& [name, value] : saved_) assign(name, value);
  }

  /// False in a second run of some tests, under no_ptrace.
  static bool is_traced() { return !os::variable("TEST_UNTRACED"); }

  void set_variable(const std::string& name, const std::optional<std::string>& value) {
    saved_.try_emplace(name, os::variable(name.c_str()));
    assign(name, value);
  }

  void put_first_on_path(const std::string& directory) {
    set_variable("PATH", path(directory) + ":" + os::search_path());
  }

  [[nodiscard]] std::string path(std::string_view name) const { return top / name; }

  /// Returns the absolute path.
  std::string write(std::string_view name, std::string_view text) {
    return write_file(top / name, text);
  }

  std::string write_script(std::string_view name, const std::string& body) {
    std::filesystem::permissions(write(name, "#!/bin/sh\n" + body + "\n"),
                                 std::filesystem::perms::owner_all);
    return path(name);
  }

  /// Returns what the command printed. The test fails if the command does.
  static std::string shell(const std::string& command) {
    const os::Outcome outcome = os::run({{"sh", "-ec", command}});
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
    return outcome.out;
  }

  /// Installs the system's gcc below `prefix`: a copy of the driver, and links to the rest.
  /// Returns the directory of its back end.
  std::string install_gcc(const std::string& prefix) const {
    return shell("top=" + path(prefix) + R"sh(
      cc1=$(gcc -print-prog-name=cc1); libgcc=$(gcc -print-libgcc-file-name)
      mkdir -p $top/bin
      for gcc in $(IFS=:; for d in $PATH; do readlink -e $d/gcc || true; done); do
        case $gcc in *ccache) ;; *) cp $gcc $top/bin/gcc; break;; esac
      done
      for part in $(dirname $cc1) $(dirname $libgcc); do
        mkdir -p $top${part#/usr}; ln -sf $part/* $top${part#/usr}
      done
      printf %s $top$(dirname ${cc1#/usr}))sh");
  }

  TempDir top;

 private:
  static void assign(const std::string& name, const std::optional<std::string>& value) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }

  std::filesystem::path started_in_ = std::filesystem::current_path();
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace hotstart::test
