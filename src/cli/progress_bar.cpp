#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/os/identity.hpp"

namespace hotstart::cli {
namespace {

constexpr std::size_t kBarCells = 30;
constexpr os::Duration kRedrawInterval = std::chrono::milliseconds(100);

std::size_t terminal_columns() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || os::environment("TERM") == "dumb") return 0;
  return size.ws_col != 0 ? size.ws_col : 80;
}

/// The cursor is left at the start of the line, so that a warning overwrites the bar.
void draw_line(std::string_view text) {
  const std::string line = fmt::format("\r\x1b[K{}\r", text);
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

ProgressBar::ProgressBar(std::string verb) : verb_(std::move(verb)), columns_(terminal_columns()) {}

void ProgressBar::update(const transfer::Progress::Counts& counts) {
  if (!shown()) return;
  if (counts.done() >= counts.expected) return erase();
  const os::Duration now = os::monotonic_now();
  if (now < next_draw_) return;
  next_draw_ = now + kRedrawInterval;
  const std::string line =
      fmt::format("{} [{:<{}}] {} of {}{}", verb_,
                  std::string(kBarCells * counts.done() / counts.expected, '#'), kBarCells,
                  readable_count(counts.done()), readable_count(counts.expected),
                  counts.bytes != 0 ? ", " + readable_size(counts.bytes) : "");
  draw_line(std::string_view(line).substr(0, columns_ - 1));
  drawn_ = true;
}

void ProgressBar::erase() {
  if (std::exchange(drawn_, false)) draw_line({});
}

}  // namespace hotstart::cli
