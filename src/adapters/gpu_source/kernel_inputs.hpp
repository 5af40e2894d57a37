#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "hotstart/detail/kernel_recipe.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/roots.hpp"

namespace hotstart::detail {

/// The key and the conditions of one KernelRecipe, which must outlive it.
class KernelInputs {
 public:
  /// Throws UsageError for a NUL in any text.
  explicit KernelInputs(const KernelRecipe& recipe);

  [[nodiscard]] const Key& key() const noexcept { return key_; }
  [[nodiscard]] Options for_lookup(const Options& call) const {
    return roots_.for_this_place(call);
  }

  /// Call it before the compile, so that publishing notices a header that goes away during it.
  /// Gives the reason why the result must not be stored, if there is one.
  std::string find_headers();
  /// Unless this is empty or the compiler accepts it, they may not be all. See HeaderSearch.
  [[nodiscard]] const std::string& question() const noexcept { return question_; }
  void distrust_headers();
  /// Of those headers, and 0 if there are none.
  [[nodiscard]] std::uint64_t fingerprint() const noexcept { return fingerprint_; }

  void note_output(std::string_view content) { roots_.note_output(content); }
  /// Call it last.
  void record(Files& files) { roots_.record(headers_, false, files); }

 private:
  const KernelRecipe& recipe_;
  std::map<std::string, std::string> variables_;
  toolchain::Words options_;
  toolchain::Roots roots_;
  Key key_;
  toolchain::Inputs headers_;
  std::string question_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace hotstart::detail
