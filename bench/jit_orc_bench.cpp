// LLVM ORC on a tiled matrix product: a warm new process against a cold one, and eight cold ones.
// Each process is this program again, with a cache directory and a file of unoptimized IR.

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <future>
#include <sstream>
#include <stdexcept>

#include "base/os/file.hpp"
#include "base/os/process.hpp"
#include "base/os/scratch.hpp"
#include "hotstart/jit/orc.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSide = 128;
constexpr const char* kMatmul = R"(
  enum { N = 128, TILE = 32, ROWS = 4, COLUMNS = 16 };

  static void block(const float* restrict a, const float* restrict b, float* restrict c) {
    float sum[ROWS][COLUMNS] = {0};
    for (int k = 0; k < TILE; ++k)
      for (int i = 0; i < ROWS; ++i)
        for (int j = 0; j < COLUMNS; ++j) sum[i][j] += a[i * N + k] * b[k * N + j];
    for (int i = 0; i < ROWS; ++i)
      for (int j = 0; j < COLUMNS; ++j) c[i * N + j] += sum[i][j];
  }

  void matmul(const float* restrict a, const float* restrict b, float* restrict c) {
    for (int i0 = 0; i0 < N; i0 += TILE)
      for (int j0 = 0; j0 < N; j0 += TILE)
        for (int k0 = 0; k0 < N; k0 += TILE)
          for (int i = i0; i < i0 + TILE; i += ROWS)
            for (int j = j0; j < j0 + TILE; j += COLUMNS)
              block(a + i * N + k0, b + k0 * N + j, c + i * N + j);
  })";

double milliseconds_since(os::Duration start) {
  return std::chrono::duration<double, std::milli>(os::monotonic_now() - start).count();
}

/// Prints its compiles, and the milliseconds from opening the cache to having the object file.
int jit_process(const char* dir, const char* ir) {
  const llvm::ExitOnError check;
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto target = check(llvm::orc::JITTargetMachineBuilder::detectHost());
  target.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  const auto linker = check(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(target).create());
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  const auto module = llvm::parseIRFile(ir, error, context);
  if (!module) return 1;

  const os::Duration start = os::monotonic_now();
  Cache cache({.dir = dir});
  const auto compiler = check(jit::OrcCompiler::create(cache, target, {.passes = "default<O3>"}));
  auto object = check((*compiler)(*module));
  const double milliseconds = milliseconds_since(start);

  check(linker->addObjectFile(std::move(object)));
  const std::vector<float> twos(kSide * kSide, 2);
  std::vector<float> product(twos.size());
  check(linker->lookup("matmul"))
      .toPtr<void(const float*, const float*, float*)>()(twos.data(), twos.data(), product.data());
  fmt::print("{} {}\n", cache.stats().compiles, milliseconds);
  return product == std::vector<float>(twos.size(), 4 * kSide) ? 0 : 1;
}

std::string output_of(std::vector<std::string> words) {
  const os::Outcome outcome = os::run({std::move(words)});
  if (outcome.status != 0) throw std::runtime_error("a command failed: " + outcome.err);
  return outcome.out;
}

struct Run {
  int compiles = 0;
  double to_object = 0;
  double whole_process = 0;
};

void compare(const fs::path& root) {
  const fs::path ir = root / "matmul.ll";
  os::create_exclusive(root / "matmul.c", 0600).write_at(0, kMatmul);
  output_of({"clang-19", "-O3", "-march=native", "-fPIC", "-Xclang", "-disable-llvm-passes", "-S",
             "-emit-llvm", root / "matmul.c", "-o", ir});
  const auto run = [&](const std::string& cache) {
    const os::Duration start = os::monotonic_now();
    Run result;
    std::istringstream(output_of({fs::read_symlink("/proc/self/exe"), root / cache, ir})) >>
        result.compiles >> result.to_object;
    result.whole_process = milliseconds_since(start);
    return result;
  };

  std::vector<Run> cold;
  std::vector<Run> warm;
  for (int round = 0; round < 15; ++round) {
    cold.push_back(run(std::to_string(round)));
    warm.push_back(run(std::to_string(round)));
    if (cold.back().compiles != 1 || warm.back().compiles != 0) {
      throw std::runtime_error("the cold run must compile, and the warm one must not");
    }
  }
  const auto row = [&](const char* name, double Run::* figure, std::optional<double> target) {
    report({name, "ms", std::ranges::min(warm, {}, figure).*figure, "cold",
            std::ranges::min(cold, {}, figure).*figure, target});
  };
  row("ORC matmul, warm new process, IR to object", &Run::to_object, 1.0 / 20);
  row("ORC matmul, whole warm process, with LLVM's start", &Run::whole_process, std::nullopt);

  std::array<std::future<Run>, 8> racers;
  for (auto& racer : racers) racer = std::async(std::launch::async, run, "race");
  double compiles = 0;
  for (auto& racer : racers) compiles += racer.get().compiles;
  report({"ORC, eight cold processes", "compiles", compiles, "one process", 1, 1.0});
}

}  // namespace
}  // namespace hotstart::bench

int main(int argc, char** argv) {
  if (argc == 3) return hotstart::bench::jit_process(argv[1], argv[2]);
  // /var/tmp is a disk where /tmp may be memory.
  const hotstart::os::ScratchDirectory root({"/var/tmp"});
  hotstart::bench::compare(root.path());
}
