#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "hotstart/jit/shared_library.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/toolchain.hpp"

namespace hotstart::jit {

/// How one SharedLibrary is keyed and built. It borrows its source.
class Recipe {
 public:
  static constexpr const char* kMember = "library.so";

  /// Starts no process. Throws UsageError if there is no such compiler.
  Recipe(const SharedLibrary::Source& source, const Value& machine);

  [[nodiscard]] const Key& key() const noexcept { return key_; }
  [[nodiscard]] Claim claim(Cache& cache, const Options& options);

  /// Compiles in the claim's scratch directory. The result is published, unless its inputs cannot
  /// all be known. Throws CompileError.
  Entry build(Cache& cache, Claim& claim) const;

 private:
  [[nodiscard]] Key make_key(const Value& machine);
  /// For where the system forbids tracing.
  [[nodiscard]] toolchain::Inputs ask_for_inputs(const std::string& scratch) const;
  [[nodiscard]] toolchain::Words command(const std::string& scratch,
                                         const toolchain::Words& flags) const;
  [[nodiscard]] std::string source_in(const std::string& scratch) const;

  const SharedLibrary::Source& source_;
  toolchain::Toolchain toolchain_;
  /// With response files expanded.
  toolchain::Words flags_;
  toolchain::Roots roots_;
  Key key_;
};

}  // namespace hotstart::jit
