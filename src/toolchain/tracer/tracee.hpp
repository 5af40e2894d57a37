#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/os/file.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// What a tracer can read of one stopped thread. The functions throw Uncacheable if it hides that.
struct Tracee {
  pid_t id = 0;

  /// Fewer bytes where its memory ends.
  [[nodiscard]] std::string bytes_at(std::uint64_t address, std::size_t size) const;
  /// Empty for a null pointer.
  [[nodiscard]] std::string text_at(std::uint64_t address) const;
  /// Of one of its descriptors, or of its working directory for AT_FDCWD.
  [[nodiscard]] std::string path_of(int descriptor) const;
  [[nodiscard]] std::optional<os::Status> status_of(int descriptor) const;
  [[nodiscard]] Words descriptors() const;
  [[nodiscard]] Words command() const;
};

}  // namespace hotstart::toolchain
