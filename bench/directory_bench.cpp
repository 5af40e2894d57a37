// `hotstart run --dir` against `cp -a`: whole processes, on a tree of 5,000 files.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/os/process.hpp"
#include "base/os/scratch.hpp"
#include "report.hpp"

namespace {

namespace bench = hotstart::bench;
namespace fs = std::filesystem;
namespace os = hotstart::os;

constexpr int kFolders = 1000;
/// A kernel's folder: metadata, source, two kinds of intermediate code, and the binary.
constexpr std::array<std::size_t, 5> kFileSizes{512, 4 << 10, 8 << 10, 16 << 10, 64 << 10};

void write_tree(const fs::path& top) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same tree each time.
  for (int folder = 0; folder < kFolders; ++folder) {
    const fs::path directory = top / fmt::format("{:016x}", random());
    fs::create_directories(directory);
    for (const std::size_t size : kFileSizes) {
      std::string bytes;
      while (bytes.size() < size) bytes += fmt::format("{:016x}", random());
      std::ofstream(directory / fmt::format("kernel.{}", size)) << bytes;
    }
  }
}

/// Returns its milliseconds.
double run(const std::vector<std::string>& words, std::string_view expected = {}) {
  sync();  // So that neither contender pays for writing back the other's files.
  os::Outcome outcome;
  const double nanoseconds = bench::time_calls(
      1, [&] { outcome = os::run({words, {"HOTSTART_DIR=" + fs::absolute("cache").native()}}); });
  if (outcome.status != 0 || outcome.err.find(expected) == std::string::npos) {
    throw std::runtime_error(words[0] + " said: " + outcome.err);
  }
  return nanoseconds / 1e6;
}

double run_tool(const std::string& script, std::string_view expected) {
  return run({HOTSTART_CLI, "run", "--dir", "TOOL", "--", "sh", "-c", script}, expected);
}

}  // namespace

int main() {
  const os::ScratchDirectory scratch;
  fs::current_path(scratch.path());
  write_tree("tree");
  run_tool("exec cp -a tree/. $TOOL", " 5000 published");

  // Trees are moved aside, since ext4 is slow to make files just after many have been removed.
  int round = 0;
  const auto [restore, copy, again, one_edit] = bench::best_of(
      7,
      [&] {
        fs::rename("cache/v1/directories", fmt::format("used-{}", ++round));
        return run_tool("true", " 5000 files restored, 0 published");
      },
      [&] { return run({"cp", "-a", "tree", fmt::format("copy-{}", round)}); },
      [] { return run_tool("true", " 5000 files restored, 0 published"); },
      [] { return run_tool("set $TOOL/*; echo >> $1/kernel.512", " 1 published"); });
  bench::report({"run --dir, restoring 5,000 files", "ms", restore, "cp -a", copy, 1.5});
  bench::report({"run --dir, 5,000 files in place", "ms", again, "cp -a", copy});
  bench::report({"run --dir, publishing 1 of 5,000 files", "ms", one_edit, "cp -a", copy});
}
