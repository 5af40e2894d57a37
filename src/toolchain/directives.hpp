#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::toolchain {

struct Token {
  std::string text;
  bool spaced = false;  ///< White space or a comment comes before it.
  bool final = false;   ///< It is a macro's name in that macro's body, and is never expanded.

  friend auto operator<=>(const Token&, const Token&) = default;
};

using Tokens = std::vector<Token>;

/// The preprocessing tokens of the first line of `text`.
Tokens tokenize(std::string_view text);

/// The tokens after the `#` of each directive, whatever conditions it is under. What only looks
/// like a directive, inside a comment or a raw string, is among them too: to tell the two apart
/// takes the compiler's own lexer, and one too many does no harm.
std::vector<Tokens> directives_in(std::string_view text);

/// Whether the token could be a macro's name.
bool is_identifier(std::string_view token);

/// Whether `text` has `word` with no letter, digit or underscore next to it.
bool has_word(std::string_view text, std::string_view word);

}  // namespace hotstart::toolchain
