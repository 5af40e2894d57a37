// A warm OpenCL process, with PoCL's cache off, against one that uses PoCL's cache. Each times
// itself from when it has a context, since opening the driver costs both the same.

#include <optional>

#include "base/os/scratch.hpp"
#include "hotstart/jit/opencl.hpp"
#include "jit_processes.hpp"
#include "report.hpp"

namespace {

namespace bench = hotstart::bench;

constexpr const char* kMatmul = R"(
kernel void matmul(global const float* a, global const float* b, global float* c) {
  local float left[16][16], right[16][16];
  const int n = get_global_size(0), x = get_local_id(0), y = get_local_id(1);
  const int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
})";

void require(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

/// Squares a matrix of ones.
void launch(cl_context context, cl_device_id device, cl_kernel kernel) {
  constexpr std::array<std::size_t, 2> kSize{32, 32};
  constexpr std::array<std::size_t, 2> kGroup{16, 16};
  std::vector<float> values(kSize[0] * kSize[1], 1);
  const std::size_t bytes = values.size() * sizeof(float);
  cl_mem buffer = nullptr;
  for (cl_uint i = 0; i < 3; ++i) {
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values.data(), nullptr);
    require(clSetKernelArg(kernel, i, sizeof(cl_mem), static_cast<const void*>(&buffer)));
  }
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  require(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, kSize.data(), kGroup.data(), 0, nullptr,
                                 nullptr));
  require(
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr));
  if (values.back() != kSize[0]) throw std::runtime_error("the product is wrong");
}

/// The milliseconds to a kernel, or for "... launch" to its result; for "ours count", the compiles.
double measure(const std::string& mode) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  require(clGetPlatformIDs(1, &platform, nullptr));
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);

  std::optional<hotstart::Cache> cache;
  std::optional<hotstart::jit::OpenClProgram> cached;
  const double nanoseconds = bench::time_calls(1, [&] {
    cl_program program = nullptr;
    if (mode.starts_with("ours")) {
      cached.emplace(cache.emplace(), context, device,
                     hotstart::jit::OpenClProgram::Source{kMatmul});
      program = cached->get();
    } else {
      const char* text = kMatmul;
      program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
      require(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    }
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, "matmul", &status);
    require(status);
    if (mode.ends_with("launch")) launch(context, device, kernel);
  });
  return mode.ends_with("count") ? static_cast<double>(cache->stats().compiles) : nanoseconds / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    fmt::print("{}\n", measure(argv[1]));
    return 0;
  }
  const hotstart::os::ScratchDirectory scratch;
  const std::string top = scratch.path();
  const std::vector<std::string> theirs{"OCL_ICD_VENDORS=pocl.icd", "POCL_KERNEL_CACHE=1",
                                        "POCL_CACHE_DIR=" + top + "/pocl"};
  // Without the last, a binary has no code for the size of the work-group.
  // See docs/reference/opencl.md.
  std::vector<std::string> ours{
      "OCL_ICD_VENDORS=pocl.icd", "POCL_KERNEL_CACHE=0", "POCL_CACHE_DIR=" + top + "/unpacked",
      "HOTSTART_DIR=" + top + "/cache", "POCL_BINARY_SPECIALIZE_WG=16-16-1-goffs0-smallgrid"};
  bench::report({"OpenCL, eight cold processes", "compiles", bench::rerun_eight("ours count", ours),
                 "one process", 1, 1.0});
  ours.emplace_back("HOTSTART_REQUIRE_HIT=1");
  bench::rerun("pocl launch", theirs);

  for (const std::string goal : {"kernel", "launch"}) {
    const auto [our_time, their_time] = bench::best_of(
        10, [&] { return bench::rerun("ours " + goal, ours); },
        [&] { return bench::rerun("pocl " + goal, theirs); });
    bench::report({"OpenCL warm process, tiled matmul, to its first " + goal, "ms", our_time,
                   "PoCL's cache", their_time, 1.0});
  }
}
