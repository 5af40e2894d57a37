#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/encoding/readable.hpp"

namespace hotstart::cli {

/// Colours text for stdout, if that is a terminal and neither NO_COLOR nor TERM=dumb forbids it.
class Palette {
 public:
  enum class Style : std::uint8_t { bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

  Palette();

  std::string operator()(Style style, std::string_view text) const;

 private:
  bool enabled_;
};

/// Writes `text` to stdout as it is. Throws if that fails.
void print_output(std::string_view text);

/// Prints `hotstart: MESSAGE` on stderr in one write. Only its line ends are left unescaped.
void print_message(std::string_view message);

}  // namespace hotstart::cli
