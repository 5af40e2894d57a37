// A program that knows nothing of Hotstart. It prints the digit that NVRTC finds as VALUE in
// value.cuh, in the directories that are its arguments.

#include <nvrtc.h>

#include <iostream>
#include <string>

int main(int argc, char** argv) {
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, "#include <value.cuh>\n__device__ int value = VALUE[0] - '0';",
                     "kernel", 0, nullptr, nullptr);
  if (argc != 3) return 2;
  const std::string first = std::string("-I") + argv[1];
  const std::string second = std::string("-I") + argv[2];
  const auto options = {first.c_str(), second.c_str()};
  if (nvrtcCompileProgram(program, 2, options.begin()) != NVRTC_SUCCESS) return 1;
  std::size_t size = 0;
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  nvrtcGetPTX(program, ptx.data());
  std::cout << ptx.at(ptx.find(" = ") + 3);
}
