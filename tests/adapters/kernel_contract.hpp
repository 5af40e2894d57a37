#pragma once

// What the NVRTC and OpenCL adapters both promise. Each instantiates KernelContract.

#include <functional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "hotstart/cache.hpp"
#include "support/child.hpp"
#include "support/workspace.hpp"

namespace hotstart::test {

/// A program with one integer in it: the value of `expression`, after `preamble`.
struct Kernel {
  std::string preamble;
  std::string expression = "VALUE";
  std::vector<std::string> options{};
};

struct KernelAdapter {
  /// Returns the integer, as the compiled code has it.
  int (*evaluate)(Cache& cache, const Kernel& kernel);
  /// A variable that steers the compiler, and the option for debug information.
  const char* variable;
  const char* debug_option;
};

inline void PrintTo(const KernelAdapter& /*adapter*/, std::ostream* out) { *out << "real"; }

class KernelTest : public Workspace {
 protected:
  /// The integer, and how many results were published to get it.
  using Seen = std::pair<int, std::uint64_t>;
  static Seen compiled(int value) { return {value, 1}; }
  static Seen hit(int value) { return {value, 0}; }

  void SetUp() override {
    Workspace::SetUp();
    set_variable("POCL_KERNEL_CACHE", "0");
    set_variable("POCL_CACHE_DIR", path("pocl"));
    set_variable("POCL_WORK_GROUP_SPECIALIZATION", "0");
    set_variable("OCL_ICD_VENDORS", "pocl.icd");
  }

  [[nodiscard]] Cache open(bool require_hit = false) const {
    return Cache({.dir = top / "cache", .require_hit = require_hit});
  }

  /// A compiler's threads do not survive a fork, so the test program itself never starts one.
  static void in_new_process(const std::function<void()>& body) { EXPECT_TRUE(Child(body).join()); }
};

class KernelContract : public KernelTest, public ::testing::WithParamInterface<KernelAdapter> {
 protected:
  /// Through a Cache of its own, as a new process would.
  [[nodiscard]] Seen load(const Kernel& kernel) const {
    Cache cache = open();
    const int value = GetParam().evaluate(cache, kernel);
    return {value, cache.stats().compiles};
  }

  /// Never compiles.
  [[nodiscard]] bool misses(const Kernel& kernel) const {
    try {
      Cache cache = open(true);
      GetParam().evaluate(cache, kernel);
    } catch (const MissError&) {
      return true;
    }
    return false;
  }
};

}  // namespace hotstart::test
