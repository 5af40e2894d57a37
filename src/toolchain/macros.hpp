#pragma once

#include <compare>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "toolchain/directives.hpp"

namespace hotstart::toolchain {

/// Every definition that each macro has anywhere in a program, and the headers that a directive
/// could name with them.
///
/// No condition is evaluated. Instead, any macro may be replaced by any of its definitions or by
/// none, in any order. What the real preprocessor does is one of those ways, so the name that it
/// arrives at is among those found here, with others that it would never ask for.
class Macros {
 public:
  /// Each with its opening `"` or `<`, and without the closing one.
  using Names = std::set<std::string>;

  Macros();

  /// `tokens` are what follows `#define`.
  void define(const Tokens& tokens);

  /// What `#include OPERAND` may ask for. Throws Uncacheable if that cannot be bounded.
  Names included_by(const Tokens& operand);
  /// What `#if CONDITION` may test for. Throws likewise.
  Names tested_by(const Tokens& condition);
  /// What any condition may test for through a name that it pastes together, which `tested_by` does
  /// not follow. Throws likewise.
  Names tested_by_pasting();
  /// Call it with each condition before that.
  void note_pieces(const Tokens& tokens);

  /// The identifiers that these searches met. Their answers are complete only if the compiler has
  /// no definition of its own for any.
  [[nodiscard]] const std::set<std::string>& identifiers() const noexcept { return identifiers_; }

 private:
  struct Definition {
    bool takes_arguments = false;
    bool is_variadic = false;
    std::vector<std::string> parameters;
    Tokens body;

    friend auto operator<=>(const Definition&, const Definition&) = default;
  };
  class Search;

  void find_tests();
  [[nodiscard]] bool may_be_pasted(std::string_view name) const;

  std::map<std::string, std::set<Definition>> definitions_;
  /// `__has_include`, its kin, and each macro that leads to one of them.
  std::set<std::string> tests_;
  bool tests_are_current_ = false;
  /// The tokens that `##` could join while a condition is expanded.
  std::set<std::string, std::less<>> pieces_;
  std::set<std::string> identifiers_;
};

}  // namespace hotstart::toolchain
