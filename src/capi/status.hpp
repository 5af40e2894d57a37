#pragma once

// How exceptions become the statuses and messages of the C interface.

#include <cstddef>
#include <exception>
#include <string_view>
#include <type_traits>

#include "hotstart/error.hpp"
#include "hotstart/hotstart.h"

namespace hotstart::capi {

/// What a compile callback reported, in its own words.
class CallbackError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Sets this thread's message, and returns `status`.
hotstart_status report(hotstart_status status, std::string_view message) noexcept;

/// `report` for the exception that is being handled. The unwinding of a cancelled thread goes on.
hotstart_status report_exception();

/// Runs the body of a C function. It returns nothing or a status.
template <class F>
hotstart_status guard(F body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return HOTSTART_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_exception();
  }
}

[[noreturn]] void throw_null(const char* parameter);

template <class T>
T* required(T* pointer, const char* parameter) {
  if (pointer == nullptr) throw_null(parameter);
  return pointer;
}

/// The place for a result, which is null until there is one.
template <class T>
T*& cleared(T** result, const char* parameter) {
  return *required(result, parameter) = nullptr;
}

/// `data` may be null if `size` is zero.
inline std::string_view view_of(const void* data, std::size_t size, const char* parameter) {
  if (size == 0) return "";
  return {static_cast<const char*>(required(data, parameter)), size};
}

/// The base of a handle that is built by many calls, and that is of no use if one of them failed.
struct Builder {
  std::exception_ptr first_error;

  void check() const {
    if (first_error) std::rethrow_exception(first_error);
  }
};

/// `guard` for one step of building `handle`.
template <class Handle, class F>
hotstart_status build(Handle* handle, const char* parameter, F step) {
  return guard([&] {
    required(handle, parameter)->check();
    try {
      step();
    } catch (const std::exception&) {
      handle->first_error = std::current_exception();
      throw;
    }
  });
}

}  // namespace hotstart::capi
