// Several processes need the same kernel at once. The compiler runs in one of them, and all of them
// load and run its result. Then as many new processes do the same, and none compiles.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <hotstart/jit/shared_library.hpp>
#include <numeric>
#include <string>
#include <system_error>
#include <vector>

namespace {

constexpr int kProcesses = 8;
constexpr int kSize = 64;

constexpr const char* kKernel = R"(
#include <algorithm>
#include <cstddef>

extern "C" void matmul(const float* a, const float* b, float* c) {
  std::fill_n(c, N * N, 0.0f);
  for (std::size_t i = 0; i < N; ++i)
    for (std::size_t k = 0; k < N; ++k)
      for (std::size_t j = 0; j < N; ++j) c[i * N + j] += a[i * N + k] * b[k * N + j];
}
)";

/// What one process reports, or the sum over a round.
struct Report {
  int compiles = 0;
  int correct = 0;
  double milliseconds = 0;  ///< Until the kernel was loaded; over a round, in the slowest process.
};

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

/// Multiplies 0, 1, 2... by `factor` times the identity.
bool multiplies_correctly(void (*matmul)(const float*, const float*, float*), float factor) {
  std::vector<float> a(kSize * kSize);
  std::vector<float> b(a.size());
  std::vector<float> c(a.size());
  std::iota(a.begin(), a.end(), 0.0F);
  for (std::size_t i = 0; i < kSize; ++i) b[(i * kSize) + i] = factor;
  matmul(a.data(), b.data(), c.data());
  return std::ranges::equal(a, c, [&](float in, float out) { return out == in * factor; });
}

Report work(const std::filesystem::path& directory, int rank) {
  const auto start = std::chrono::steady_clock::now();
  hotstart::Cache cache(
      {.dir = directory, .remote = "", .readonly = false, .disable = false, .require_hit = false});
  const hotstart::jit::SharedLibrary kernel(
      cache, {.text = kKernel, .flags = {"-O3", "-march=native", "-DN=" + std::to_string(kSize)}});
  auto* const matmul = kernel.symbol<void(const float*, const float*, float*)>("matmul");
  const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;

  return {.compiles = static_cast<int>(cache.stats().compiles),
          .correct = multiplies_correctly(matmul, static_cast<float>(rank + 2)) ? 1 : 0,
          .milliseconds = spent.count()};
}

[[noreturn]] void be_worker(const std::filesystem::path& directory, int rank, int reports) {
  try {
    const Report report = work(directory, rank);
    require(write(reports, &report, sizeof(report)) == sizeof(report), "write");
    _exit(0);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "process %d: %s\n", rank, error.what()));
    _exit(1);
  }
}

Report run_round(const char* name, const std::filesystem::path& directory) {
  std::array<int, 2> reports{};
  require(pipe(reports.data()) == 0, "pipe");
  static_cast<void>(std::fflush(stdout));
  for (int rank = 0; rank < kProcesses; ++rank) {
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) be_worker(directory, rank, reports[1]);
  }
  close(reports[1]);

  Report sum;
  for (Report one; read(reports[0], &one, sizeof(one)) == sizeof(one);) {
    sum.compiles += one.compiles;
    sum.correct += one.correct;
    sum.milliseconds = std::max(sum.milliseconds, one.milliseconds);
  }
  close(reports[0]);
  while (wait(nullptr) > 0) continue;
  std::printf("%-6s %9d %9d %16d %13.1f ms\n", name, kProcesses, sum.compiles, sum.correct,
              sum.milliseconds);
  return sum;
}

}  // namespace

int main() {
  std::string directory = std::filesystem::temp_directory_path() / "hotstart-demo-XXXXXX";
  require(mkdtemp(directory.data()) != nullptr, "mkdtemp");

  std::printf("%d processes need the same %dx%d matmul kernel, built by the system's compiler.\n\n",
              kProcesses, kSize, kSize);
  std::printf("cache  processes  compiles  correct results  slowest process\n");
  const Report cold = run_round("cold", directory);
  const Report warm = run_round("warm", directory);
  std::filesystem::remove_all(directory);

  if (cold.compiles != 1 || warm.compiles != 0 || cold.correct + warm.correct != 2 * kProcesses) {
    std::printf("\nFailed: expected one compile when cold, none when warm, and all correct.\n");
    return 1;
  }
  std::printf("\nOne compile served %d processes. A warm start was %.0f times as fast.\n",
              2 * kProcesses, cold.milliseconds / warm.milliseconds);
}
