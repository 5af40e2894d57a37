// A warm NVRTC process against one that compiles. Each is timed whole, from its start to its end,
// and ends when it has a cubin and the kernel's lowered name.

#include "base/os/scratch.hpp"
#include "hotstart/jit/nvrtc.hpp"
#include "jit_processes.hpp"
#include "report.hpp"

namespace {

namespace bench = hotstart::bench;

// Each thread computes 4 by 4 elements from tiles in shared memory.
constexpr const char* kMatmul = R"(
template <class T, int Tile, int Depth>
__global__ void matmul(const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, int n) {
  __shared__ T left[Depth][Tile + 1], right[Depth][Tile];
  const int top = blockIdx.y * Tile, start = blockIdx.x * Tile;
  float sum[4][4] = {};
  for (int base = 0; base < n; base += Depth) {
    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < Tile * Depth; i += Tile * Tile / 16) {
      const int row = top + i / Depth, k = base + i % Depth;
      left[i % Depth][i / Depth] = row < n && k < n ? a[row * n + k] : T(0);
      const int l = base + i / Tile, column = start + i % Tile;
      right[i / Tile][i % Tile] = l < n && column < n ? b[l * n + column] : T(0);
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Depth; ++k)
      for (int y = 0; y < 4; ++y)
        for (int x = 0; x < 4; ++x)
          sum[y][x] += float(left[k][threadIdx.y * 4 + y]) * float(right[k][threadIdx.x * 4 + x]);
    __syncthreads();
  }
  for (int y = 0; y < 4; ++y)
    for (int x = 0; x < 4; ++x) {
      const int row = top + threadIdx.y * 4 + y, column = start + threadIdx.x * 4 + x;
      if (row < n && column < n) c[row * n + column] = T(sum[y][x]);
    }
})";

/// Prints how many compiles it took.
void load_matmul(const std::string& type) {
  const std::string kernel = "matmul<" + type + ", 64, 16>";
  hotstart::jit::NvrtcProgram::Source source{
      .text = kMatmul, .architecture = "sm_90", .name_expressions = {kernel}};
  if (type == "__half") {
    source.text.insert(0, "#include <cuda_fp16.h>\n");
    source.options = {"-I" HOTSTART_BENCH_CUDA_INCLUDE};
  }
  hotstart::Cache cache;
  const hotstart::jit::NvrtcProgram program(cache, source);
  if (program.cubin().empty() || *program.lowered_name(kernel) == '\0') {
    throw std::runtime_error("NVRTC gave no code");
  }
  fmt::print("{}\n", cache.stats().compiles);
}

void compare(const std::string& title, const std::string& type, const std::string& directory) {
  bench::rerun(type, {directory});
  const auto [warm, cold] = bench::best_times(
      10, 1, [&] { bench::rerun(type, {directory, "HOTSTART_REQUIRE_HIT=1"}); },
      [&] { bench::rerun(type, {"HOTSTART_DISABLE=1"}); });
  bench::report({title, "ms", warm / 1e6, "compile, cache disabled", cold / 1e6, 1.0 / 20});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    load_matmul(argv[1]);
    return 0;
  }
  const hotstart::os::ScratchDirectory scratch;
  const std::string directory = "HOTSTART_DIR=" + (scratch.path() / "cache").string();
  bench::report({"NVRTC, eight cold processes", "compiles",
                 bench::rerun_eight("float", {directory}), "one process", 1, 1.0});
  compare("NVRTC warm process, tiled matmul", "float", directory);
  compare("NVRTC warm process, with cuda_fp16.h", "__half", directory);
}
