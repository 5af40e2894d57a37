#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>

#include "hotstart/cache.hpp"
#include "hotstart/detail/export.hpp"
#include "hotstart/jit/compile_error.hpp"

namespace hotstart::jit {

/// OpenCL C source, built for one device.
///
///     hotstart::jit::OpenClProgram program(cache, context, device, {.text = source});
///     cl_kernel kernel = clCreateKernel(program.get(), "scale", &status);
///
/// Copies are cheap, share one `cl_program`, and may be used from any thread.
class HOTSTART_API OpenClProgram {
 public:
  struct Source {
    std::string text;
    /// As for clBuildProgram.
    std::string options{};
  };

  /// Builds from source only if `cache` has no binary for this source, these options, this kind of
  /// device, its driver and today's headers, or if the driver refuses that binary. `options.roots`
  /// is not used: the roots are the include directories.
  ///
  /// Throws CompileError if the build fails, UsageError if `device` is not one of `context`, and
  /// Error if the driver fails otherwise.
  OpenClProgram(Cache& cache, cl_context context, cl_device_id device, const Source& source,
                const Options& options = {});

  /// Built, and released with the last copy. To keep it longer, call clRetainProgram.
  [[nodiscard]] cl_program get() const noexcept;
  /// The compiler's warnings, on a hit too.
  [[nodiscard]] std::string_view log() const;
  /// For Cache::reject, if the binary loads but then turns out to be unusable.
  [[nodiscard]] const Key& key() const noexcept;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace hotstart::jit
