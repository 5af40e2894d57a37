// A hit of `hotstart exec` against a hit of ccache: whole processes, on the same g++ command.

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/os/process.hpp"
#include "base/os/scratch.hpp"
#include "report.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
namespace {

namespace bench = hotstart::bench;
namespace os = hotstart::os;

using Words = std::vector<std::string>;

struct Sample {
  const char* name;
  const char* file;
  const char* text;
};

constexpr std::array kSamples{Sample{"exec hit, C++ with standard headers", "kernel.cpp", R"(
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>
float norm(std::vector<float> values, const std::string& scale) {
  std::sort(values.begin(), values.end());
  return std::sqrt(values.back()) * std::stof(scale);
})"},
                              Sample{"exec hit, C with standard headers", "kernel.c", R"(
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
void show(const char* text) { printf("%f\n", sqrt(atof(text))); })"}};

// Neither cache trusts the times of a file that is younger than this.
constexpr auto kSettleTime = std::chrono::milliseconds(2100);

void run(const Words& words) {
  std::filesystem::remove("kernel.o");
  const os::Outcome outcome = os::run({.words = words, .inherit_output = true});
  if (outcome.status != 0 || !std::filesystem::exists("kernel.o")) {
    throw std::runtime_error(words[0] + " failed");
  }
}

/// Before the hits, both caches compile once after each of `edits`.
void compare(const Sample& sample, const std::string& ccache,
             const std::vector<std::function<void()>>& edits = {[] {}}) {
  const char* const compiler = std::string_view(sample.file).ends_with(".c") ? "gcc" : "g++";
  const Words compile{compiler, "-O2",       "-MD", "-MF",     "kernel.d",
                      "-c",     sample.file, "-o",  "kernel.o"};
  Words ours{HOTSTART_CLI, "exec",      "--input",  sample.file, "--output",
             "kernel.o",   "--depfile", "kernel.d", "--"};
  Words theirs{ccache};
  ours.insert(ours.end(), compile.begin(), compile.end());
  theirs.insert(theirs.end(), compile.begin(), compile.end());
  for (const auto& edit : edits) {
    edit();
    run(ours);
    run(theirs);
  }

  // So that nothing but hits can be measured.
  setenv("HOTSTART_REQUIRE_HIT", "1", 1);
  os::run({{ccache, "--zero-stats"}});
  constexpr int kRounds = 20;
  constexpr int kCalls = 10;
  const auto [our_time, their_time] =
      bench::best_times(kRounds, kCalls, [&] { run(ours); }, [&] { run(theirs); });
  unsetenv("HOTSTART_REQUIRE_HIT");
  const std::string direct_hits = fmt::format("direct_cache_hit\t{}\n", kRounds * kCalls);
  if (os::run({{ccache, "--print-stats"}}).out.find(direct_hits) == std::string::npos) {
    throw std::runtime_error("not all of ccache's runs were direct hits");
  }
  bench::report({sample.name, "ms", our_time / 1e6, "ccache", their_time / 1e6, 1.0});
}

/// The versions differ in the header that is checked last, and the hit is on the oldest.
void compare_variants(const std::string& ccache) {
  constexpr int kHeaders = 1000;
  constexpr int kVariants = 8;
  std::ofstream source("variants.c");
  for (int number = kHeaders; number < 2 * kHeaders; ++number) {
    std::ofstream(fmt::format("h{}.h", number)) << fmt::format("int f{}(void);\n", number);
    source << fmt::format("#include \"h{}.h\"\n", number);
  }
  source.close();
  std::vector<std::function<void()>> edits;
  edits.reserve(kVariants + 1);
  for (int version = 0; version <= kVariants; ++version) {
    edits.emplace_back([version] {
      std::ofstream("h1999.h") << fmt::format("int tile = {};\n", version % kVariants);
      std::this_thread::sleep_for(kSettleTime);
    });
  }
  compare({"exec hit, 8 variants of 1,000 headers", "variants.c", ""}, ccache, edits);
}

}  // namespace

int main() {
  const auto ccache = os::find_program("ccache", os::search_path());
  if (!ccache) throw std::runtime_error("this benchmark needs ccache");
  const os::ScratchDirectory scratch;
  std::filesystem::current_path(scratch.path());
  setenv("HOTSTART_DIR", (scratch.path() / "hotstart").c_str(), 1);
  setenv("CCACHE_DIR", (scratch.path() / "ccache").c_str(), 1);
  for (const Sample& sample : kSamples) std::ofstream(sample.file) << sample.text;
  std::this_thread::sleep_for(kSettleTime);
  for (const Sample& sample : kSamples) compare(sample, *ccache);
  compare_variants(*ccache);
}
// NOLINTEND(concurrency-mt-unsafe)
