#include "adapters/opencl/device.hpp"

#include <algorithm>
#include <array>

#include "hotstart/error.hpp"

namespace hotstart::opencl {
namespace {

std::string name_of(cl_int status) {
  constexpr auto kNames = std::to_array<std::pair<cl_int, const char*>>({
      {CL_COMPILER_NOT_AVAILABLE, "CL_COMPILER_NOT_AVAILABLE"},
      {CL_OUT_OF_RESOURCES, "CL_OUT_OF_RESOURCES"},
      {CL_OUT_OF_HOST_MEMORY, "CL_OUT_OF_HOST_MEMORY"},
      {CL_BUILD_PROGRAM_FAILURE, "CL_BUILD_PROGRAM_FAILURE"},
      {CL_INVALID_VALUE, "CL_INVALID_VALUE"},
      {CL_INVALID_DEVICE, "CL_INVALID_DEVICE"},
      {CL_INVALID_CONTEXT, "CL_INVALID_CONTEXT"},
      {CL_INVALID_BINARY, "CL_INVALID_BINARY"},
      {CL_INVALID_BUILD_OPTIONS, "CL_INVALID_BUILD_OPTIONS"},
  });
  const auto* const found =
      std::ranges::find(kNames, status, &std::pair<cl_int, const char*>::first);
  return found != kNames.end() ? found->second : "the error " + std::to_string(status);
}

template <class T>
T device_info(cl_device_id device, cl_device_info what) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, device, what).at(0);
}

}  // namespace

std::string describe(std::string_view call, cl_int status) {
  return std::string(call) + " returned " + name_of(status);
}

void check(std::string_view call, cl_int status) {
  if (status == CL_INVALID_CONTEXT || status == CL_INVALID_DEVICE) {
    throw UsageError(describe(call, status) + "; pass a valid context and one of its devices");
  }
  if (status != CL_SUCCESS) throw Error(describe(call, status));
}

// Under cl_khr_icd every handle starts with a pointer to its driver's table of functions, which is
// static data in most drivers.
detail::LoadedLibrary driver_of(cl_device_id device) {
  auto* const platform = device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::string extensions =
      query_text("clGetPlatformInfo", clGetPlatformInfo, platform, CL_PLATFORM_EXTENSIONS);
  if (extensions.find("cl_khr_icd") == std::string::npos) return {};
  return detail::library_at(*reinterpret_cast<const void* const*>(platform));
}

// A rebuilt driver may report the same version, hence its build id.
std::vector<Key::Field> fields_of(cl_device_id device) {
  auto* const platform = device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const auto of_device = [&](cl_device_info what) {
    return query_text("clGetDeviceInfo", clGetDeviceInfo, device, what);
  };
  const auto of_platform = [&](cl_platform_info what) {
    return query_text("clGetPlatformInfo", clGetPlatformInfo, platform, what);
  };
  std::vector<Key::Field> fields{
      {"device", Value::list({of_device(CL_DEVICE_NAME), of_device(CL_DEVICE_VENDOR),
                              of_device(CL_DEVICE_VERSION), of_device(CL_DEVICE_EXTENSIONS),
                              device_info<cl_uint>(device, CL_DEVICE_VENDOR_ID),
                              device_info<cl_uint>(device, CL_DEVICE_ADDRESS_BITS)})},
      {"driver", Value::list({of_platform(CL_PLATFORM_NAME), of_platform(CL_PLATFORM_VERSION),
                              of_device(CL_DRIVER_VERSION), driver_of(device).build_id})}};
  if ((device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0) {
    fields.push_back({"host", host()});
  }
  return fields;
}

}  // namespace hotstart::opencl
