#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/encoding/text.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/size_limit.hpp"

namespace hotstart::cli {

Palette::Palette()
    : enabled_(!os::environment("NO_COLOR") && os::environment("TERM").value_or("dumb") != "dumb" &&
               ::isatty(STDOUT_FILENO) != 0) {}

std::string Palette::operator()(Style style, std::string_view text) const {
  if (!enabled_) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

void print_output(std::string_view text) {
  const os::SizeLimitGuard guard;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw os::Error(errno, "write to standard output");
  }
}

void print_message(std::string_view message) {
  std::string text = "hotstart: ";
  do {
    text += printable(take_until(message, '\n')) + '\n';
  } while (!message.empty());
  const os::SizeLimitGuard guard;
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

}  // namespace hotstart::cli
