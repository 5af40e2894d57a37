// A CUDA driver for an H100 that runs nothing. Like the real one, it refuses another GPU's code.

#include <elf.h>
#include <string.h>

enum { kSuccess = 0, kNoBinaryForGpu = 209, kArchitecture = 90 };

int launches;

int cuLaunchKernelEx(void) {
  ++launches;
  return kSuccess;
}

int cuModuleLoadData(const void** module, const Elf64_Ehdr* blob) {
  *module = blob;
  if (memcmp(blob->e_ident, ELFMAG, SELFMAG) != 0) return kNoBinaryForGpu;
  const unsigned architecture = blob->e_flags >> (blob->e_ident[EI_ABIVERSION] < 8 ? 0 : 8);
  return (architecture & 0xff) == kArchitecture ? kSuccess : kNoBinaryForGpu;
}

int cuModuleGetFunction(const void** function, const void* module) {
  *function = module;
  return kSuccess;
}

int cuGetErrorString(int code, const char** text) {
  *text = code == kNoBinaryForGpu ? "no kernel image is available for execution on the device" : "";
  return kSuccess;
}

// Every limit is generous, and every handle is valid.
#define ANSWERS(name, type) \
  int name(type* value) {   \
    *value = 1 << 16;       \
    return kSuccess;        \
  }
ANSWERS(cuCtxGetCurrent, long)
ANSWERS(cuCtxGetDevice, int)
ANSWERS(cuCtxGetLimit, long)
ANSWERS(cuDeviceGet, int)
ANSWERS(cuDeviceGetAttribute, int)
ANSWERS(cuDevicePrimaryCtxRetain, long)
ANSWERS(cuDriverGetVersion, int)
ANSWERS(cuFuncGetAttribute, int)
ANSWERS(cuPointerGetAttribute, long)

#define SUCCEEDS(name) \
  int name(void) { return kSuccess; }
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuFuncSetCacheConfig)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamIsCapturing)
