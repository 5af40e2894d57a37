// Compiles a CUDA kernel once, and launches it if there is a GPU. A second run does not load NVRTC.
// The driver is found at run time, so that this builds and runs without one.

#include <dlfcn.h>

#include <cstdint>
#include <hotstart/jit/nvrtc.hpp>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using hotstart::jit::NvrtcProgram;

constexpr const char* kSource = R"(
__device__ float factor;
__device__ unsigned visits;

template <class T>
__global__ void scale(T* values) {
  values[threadIdx.x] *= factor;
  atomicAdd(&visits, 1);
})";

constexpr unsigned kCount = 256;
constexpr float kFactor = 3;
constexpr int kMajorCapability = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
constexpr int kMinorCapability = 76;

/// Calls a function of the CUDA driver, whose parameters must have the types of the arguments.
template <class... Arguments>
int try_driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  if (const int status = try_driver(name, arguments...); status != 0) {
    throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
  }
}

/// Makes the first GPU current and returns its architecture, or nothing if there is none.
std::string open_gpu() {
  int device = 0;
  if (try_driver("cuInit", 0U) != 0 || try_driver("cuDeviceGet", &device, 0) != 0) return "";
  void* context = nullptr;
  driver("cuDevicePrimaryCtxRetain", &context, device);
  driver("cuCtxSetCurrent", context);
  int major = 0;
  int minor = 0;
  driver("cuDeviceGetAttribute", &major, kMajorCapability, device);
  driver("cuDeviceGetAttribute", &minor, kMinorCapability, device);
  return "sm_" + std::to_string(major) + std::to_string(minor);
}

/// Returns whether the kernel's results are right.
bool launch(const NvrtcProgram& program, void* module) {
  // The cache holds names, never addresses: a global is somewhere else in each loaded module.
  const auto global = [&](const char* expression) {
    std::uint64_t address = 0;
    std::size_t size = 0;
    driver("cuModuleGetGlobal_v2", &address, &size, module, program.lowered_name(expression));
    return address;
  };
  void* kernel = nullptr;
  driver("cuModuleGetFunction", &kernel, module, program.lowered_name("scale<float>"));

  std::vector<float> values(kCount);
  std::iota(values.begin(), values.end(), 0.0F);
  const std::size_t bytes = values.size() * sizeof(float);
  std::uint64_t buffer = 0;
  driver("cuMemAlloc_v2", &buffer, bytes);
  driver("cuMemcpyHtoD_v2", buffer, values.data(), bytes);
  driver("cuMemcpyHtoD_v2", global("&factor"), &kFactor, sizeof kFactor);
  void* parameter = &buffer;
  void* const none = nullptr;
  driver("cuLaunchKernel", kernel, 1U, 1U, 1U, kCount, 1U, 1U, 0U, none, &parameter, none);
  unsigned visits = 0;
  driver("cuMemcpyDtoH_v2", values.data(), buffer, bytes);
  driver("cuMemcpyDtoH_v2", &visits, global("&visits"), sizeof visits);

  bool right = visits == kCount;
  for (unsigned i = 0; i < kCount; ++i) right &= values[i] == kFactor * static_cast<float>(i);
  return right;
}

}  // namespace

int main() try {
  const std::string gpu = open_gpu();
  hotstart::Cache cache;
  const NvrtcProgram::Source source{.text = kSource,
                                    .architecture = gpu.empty() ? "sm_90" : gpu,
                                    .name_expressions = {"scale<float>", "&factor", "&visits"}};
  NvrtcProgram program(cache, source);

  bool right = false;
  if (gpu.empty()) {
    const std::string_view cubin(reinterpret_cast<const char*>(program.cubin().data()),
                                 program.cubin().size());
    right = cubin.starts_with("\177ELF") &&
            cubin.find(program.lowered_name("scale<float>")) != std::string_view::npos;
    std::cout << "No GPU, so nothing was launched. The cubin's format and symbol are ";
  } else {
    void* module = nullptr;
    if (try_driver("cuModuleLoadData", &module, program.cubin().data()) != 0) {
      cache.reject(program.key(), "cuModuleLoadData refused it");
      program = NvrtcProgram(cache, source);
      driver("cuModuleLoadData", &module, program.cubin().data());
    }
    right = launch(program, module);
    std::cout << "Launched on a GPU (" << gpu << "). Its results and device globals are ";
  }
  std::cout << (right ? "right" : "WRONG") << ", after " << cache.stats().compiles << " compiles\n";
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
