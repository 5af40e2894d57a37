#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>
#include <vector>

#include "hotstart/detail/build_id.hpp"
#include "hotstart/key.hpp"

namespace hotstart::opencl {

/// Reads as "clBuildProgram returned CL_INVALID_BINARY".
std::string describe(std::string_view call, cl_int status);

/// Throws UsageError for a bad context or device, and Error for any other failure.
void check(std::string_view call, cl_int status);

/// The answer of one of the `clGet...Info` functions, as elements of type T.
template <class T, class Query, class... Subject>
std::vector<T> query(std::string_view call, Query get, Subject... subject) {
  constexpr std::size_t kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression): may be a handle.
  std::size_t size = 0;
  check(call, get(subject..., 0, nullptr, &size));
  std::vector<T> answer(size / kSize);
  if (size > 0) check(call, get(subject..., size, static_cast<void*>(answer.data()), nullptr));
  return answer;
}

template <class Query, class... Subject>
std::string query_text(std::string_view call, Query get, Subject... subject) {
  std::vector<char> text = query<char>(call, get, subject...);
  text.push_back('\0');
  return text.data();
}

/// Empty if it cannot be told.
detail::LoadedLibrary driver_of(cl_device_id device);

/// The fields of a key that say which binaries a device can run: `device`, `driver`, and for a CPU
/// `host`.
std::vector<Key::Field> fields_of(cl_device_id device);

}  // namespace hotstart::opencl
