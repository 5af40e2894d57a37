// Builds an OpenCL kernel once and runs it on the first device. A second run loads its binary.

#define CL_TARGET_OPENCL_VERSION 120

#include <array>
#include <hotstart/jit/opencl.hpp>
#include <iostream>
#include <stdexcept>
#include <string>

namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

}  // namespace

int main() try {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    throw std::runtime_error("there is no OpenCL device; PoCL makes one of the CPU");
  }
  cl_int status = CL_SUCCESS;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status);

  hotstart::Cache cache;
  const hotstart::jit::OpenClProgram program(
      cache, context, device,
      {.text = "kernel void scale(global int* values) { values[get_global_id(0)] *= FACTOR; }",
       .options = "-DFACTOR=6"});
  cl_kernel kernel = clCreateKernel(program.get(), "scale", &status);
  check(status);

  std::array<cl_int, 4> values{1, 2, 3, 7};
  const std::size_t count = values.size();
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values.data(), &status);
  check(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer)));
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr,
                            nullptr));
  clReleaseCommandQueue(queue);
  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseContext(context);

  for (const cl_int value : values) std::cout << value << ' ';
  std::cout << "after " << cache.stats().compiles << " compiles\n";
  return values == std::array<cl_int, 4>{6, 12, 18, 42} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
