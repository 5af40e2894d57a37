#pragma once

#include <cstdint>
#include <string>

#include "base/os/clock.hpp"
#include "transfer/progress.hpp"

namespace hotstart::cli {

/// One line on stderr, if that is a terminal. It is erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string verb);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  [[nodiscard]] bool shown() const noexcept { return columns_ != 0; }
  void update(const transfer::Progress::Counts& counts);
  /// For work that copies nothing.
  void update(std::uint64_t done, std::uint64_t total) {
    update({.expected = total, .present = done});
  }
  /// Must not outlive this bar.
  auto watcher() {
    return [this](std::uint64_t done, std::uint64_t total) { update(done, total); };
  }

 private:
  void erase();

  std::string verb_;
  /// 0 without a terminal.
  std::size_t columns_;
  bool drawn_ = false;
  os::Duration next_draw_{};
};

}  // namespace hotstart::cli
