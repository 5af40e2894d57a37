#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/cache.hpp"
#include "hotstart/detail/export.hpp"
#include "hotstart/jit/compile_error.hpp"

namespace hotstart::jit {

/// CUDA source, compiled by NVRTC. It needs no GPU, and a hit does not load NVRTC.
///
///     hotstart::jit::NvrtcProgram program(cache, {.text = source, .architecture = "sm_90"});
///     cuModuleLoadData(&module, program.cubin().data());
///
/// Copies are cheap and may be used from any thread. Views and names stay valid while one is held,
/// and each that is text has a NUL after its end.
class HOTSTART_API NvrtcProgram {
 public:
  struct Source {
    std::string text;
    /// `sm_90` gives a cubin and PTX; `compute_90` gives PTX alone.
    std::string architecture;
    /// As for nvrtcCompileProgram.
    std::vector<std::string> options{};
    /// Headers in memory: their texts by the names that include them.
    std::map<std::string, std::string> headers{};
    /// Such as `scale<float>` or `&counter`, for `lowered_name`.
    std::vector<std::string> name_expressions{};
    /// The source's file name, in messages and for the headers beside it.
    std::string name = "program.cu";
    /// The libnvrtc to use. docs/reference/nvrtc.md says where it is looked for by default.
    std::filesystem::path library{};
  };

  /// Compiles only if `cache` has no entry for this source, this build of NVRTC and today's headers
  /// on disk. `options.roots` is not used: the roots are the include directories.
  ///
  /// Throws CompileError if NVRTC refuses the source or an option, UsageError if there is no NVRTC
  /// or no architecture, and Error if NVRTC cannot be loaded.
  NvrtcProgram(Cache& cache, const Source& source, const Options& options = {});

  /// Each of these is empty if the architecture and the options do not give it.
  [[nodiscard]] std::span<const std::byte> cubin() const;
  [[nodiscard]] std::string_view ptx() const;
  /// The LTO IR of `-dlto`, or the OptiX IR of `--optix-ir`.
  [[nodiscard]] std::span<const std::byte> ir() const;

  /// The symbol of one of the source's name expressions. Throws UsageError for any other.
  [[nodiscard]] const char* lowered_name(std::string_view expression) const;
  /// NVRTC's warnings and remarks, on a hit too.
  [[nodiscard]] std::string_view log() const;

  /// For Cache::reject, if the driver refuses the code.
  [[nodiscard]] const Key& key() const noexcept;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace hotstart::jit
