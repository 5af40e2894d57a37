#pragma once

#include <string>

#include "support/workspace.hpp"

namespace hotstart::test {

/// Runs the real command line, through a shell in which `$X` is `hotstart exec`.
class ExecTest : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    set_variable("HOTSTART_DIR", path("cache"));
    set_variable("X", HOTSTART_CLI " exec");
  }

  static os::Outcome attempt(const std::string& line) { return os::run({{"sh", "-c", line}}); }

  /// Whether `line` succeeds where a miss is an error.
  static bool hits(const std::string& line) {
    const os::Outcome outcome = attempt("export HOTSTART_REQUIRE_HIT=1; " + line);
    return outcome.status == 0 && outcome.err.find("not cached") == std::string::npos;
  }

  /// Whether `line` succeeds, and says that it was not stored for that reason.
  static ::testing::AssertionResult is_not_cached(const std::string& line, std::string_view why) {
    const os::Outcome outcome = attempt(line);
    return ::testing::AssertionResult(outcome.status == 0 &&
                                      outcome.err.starts_with("hotstart: not cached: ") &&
                                      outcome.err.find(why) != std::string::npos)
           << "status " << outcome.status << ": " << outcome.err;
  }

  /// Whether `line` prints `expected`, and then does so again as a hit.
  static ::testing::AssertionResult gives(const std::string& line, std::string_view expected) {
    for (const char* const prefix : {"", "export HOTSTART_REQUIRE_HIT=1; "}) {
      const os::Outcome outcome = attempt(prefix + line);
      if (outcome.status != 0 || outcome.out != expected || !outcome.err.empty()) {
        return ::testing::AssertionFailure() << prefix << line << "\nstatus " << outcome.status
                                             << ": " << outcome.out << outcome.err;
      }
    }
    return ::testing::AssertionSuccess();
  }

  /// Writes the program `./tool`, whose runs are counted in a log. That is no obstacle for a
  /// command that declares a file, as `$D` does.
  void write_tool(const std::string& body) {
    write("runs", "");
    set_variable("D", HOTSTART_CLI " exec --input " + path("tool"));
    write_script("tool", "printf . >> " + path("runs") + "\n" + body);
  }

  [[nodiscard]] std::size_t runs() const { return read_file(top / "runs").size(); }
};

}  // namespace hotstart::test
