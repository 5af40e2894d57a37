#pragma once

#include <string>
#include <string_view>

#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Those of `__DATE__`, `__TIME__` and `__TIMESTAMP__` that would give a later compile another
/// value. No compiler says whether it used one, so a mention is enough.
class ClockMacros {
 public:
  /// One that `options` define is fixed. SOURCE_DATE_EPOCH fixes none, since some compilers, such
  /// as clang 14, ignore it. Throws Uncacheable if an option's macro mentions another.
  explicit ClockMacros(const Words& options);

  /// Throws Uncacheable if the text of `file` mentions one.
  void check(const std::string& file, std::string_view text) const;

 private:
  Words names_;
};

}  // namespace hotstart::toolchain
