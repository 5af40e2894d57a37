// Prints the integer that OpenCL C gives its argument, and how many results it stored for that.

#include <hotstart/jit/opencl.hpp>
#include <iostream>
#include <string>

int main(int argc, char** argv) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (argc != 2 || clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS) {
    return 1;
  }
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  hotstart::Cache cache;
  const hotstart::jit::OpenClProgram program(
      cache, context, device,
      {std::string("kernel void f(global int* x) { *x = ") + argv[1] + "; }"});

  cl_int value = 0;
  const std::size_t one = 1;
  cl_kernel kernel = clCreateKernel(program.get(), "f", nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, nullptr);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer));
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr);
  std::cout << value << ' ' << cache.stats().compiles;
}
