#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdio>

#include "os/file.hpp"
#include "os/identity.hpp"

namespace hotstart::cli {
namespace {

bool acts_on_terminal(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
                        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return control || reorders;
}

/// The length of the character that starts `text`, or 0 if it is malformed or not safe to print.
std::size_t printable_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  if (ones == 1 || ones > 4 || ones > text.size()) return 0;
  const std::size_t length = ones == 0 ? 1 : ones;
  char32_t code = lead & (0x7fU >> ones);
  for (const char byte : text.substr(1, length - 1)) {
    const auto next = static_cast<unsigned char>(byte);
    if (std::countl_one(next) != 1) return 0;
    code = (code << 6U) | (next & 0x3fU);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < kLeastOfLength[length] || code > 0x10ffff || surrogate) return 0;
  return acts_on_terminal(code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const std::size_t length = printable_length(text); length != 0) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return result;
}

Palette::Palette()
    : enabled_(!os::environment("NO_COLOR") && os::environment("TERM").value_or("dumb") != "dumb" &&
               ::isatty(STDOUT_FILENO) != 0) {}

std::string Palette::operator()(Style style, std::string_view text) const {
  if (!enabled_) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void print_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw os::Error(errno, "write to standard output");
  }
}

void print_message(std::string_view message) {
  std::string text = "hotstart: ";
  do {
    const std::string_view line = message.substr(0, message.find('\n'));
    text += printable(line) + '\n';
    message.remove_prefix(std::min(line.size() + 1, message.size()));
  } while (!message.empty());
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

}  // namespace hotstart::cli
