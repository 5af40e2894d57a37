#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "hotstart/cache.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/faults.hpp"
#include "support/log_capture.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {

namespace fs = std::filesystem;
using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

inline Key numbered(int number) { return Key("kernel", {{"number", number}}); }

class CacheTest : public ::testing::Test {
 protected:
  /// Each has a memory tier of its own, so a fresh one stands for a later process.
  [[nodiscard]] Cache open(Settings settings = {}) const {
    if (!settings.dir) settings.dir = dir;
    return Cache(settings);
  }

  /// A compile that is counted across processes.
  auto compiler(std::string output = "code") {
    return [this, output = std::move(output)] {
      compiles.add();
      return Files{{"out", output}};
    };
  }

  /// What a fresh cache gives for `key`.
  std::string fetch(const std::string& output = "code") {
    return std::string(open().get_or_compile(key, compiler(output)).text("out"));
  }

  [[nodiscard]] fs::path path_of(const Key& wanted) const {
    return dir / "v1" / wanted.hex().substr(0, 2) / wanted.hex();
  }

  /// Temporary files and leases.
  [[nodiscard]] std::vector<fs::path> leftovers() const {
    auto files = files_below(dir / "v1/tmp");
    for (const fs::path& lease : files_below(dir / "v1/leases")) files.push_back(lease);
    return files;
  }

  TempDir temp;
  fs::path dir = temp / "cache";
  Key key = numbered(0);
  SharedCounter compiles;
  LogCapture log;
  Faults faults;
};

/// Runs each test on a local file system and on one that is disguised as NFS.
class AnyFileSystem : public CacheTest, public ::testing::WithParamInterface<bool> {
 public:
  static std::string name(const ::testing::TestParamInfo<bool>& info) {
    return info.param ? "Network" : "Local";
  }

 protected:
  AnyFileSystem() {
    if (GetParam()) faults.pretend_network();
  }
};

}  // namespace hotstart::test
