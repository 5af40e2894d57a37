#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "os/file.hpp"
#include "os/identity.hpp"

namespace hotstart::cli {

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", readable_count(count), noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '+' && c <= '9') || c == '_';
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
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
