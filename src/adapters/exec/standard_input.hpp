#pragma once

#include <cstdint>

namespace hotstart::exec {

/// Tells whether a command took data from this process's standard input, which no key covers.
/// Build tools often leave a pipe there that nobody writes to, so its presence alone proves
/// nothing.
class StandardInput {
 public:
  StandardInput();

  /// False for /dev/null, a terminal and a stream at its end. The command gets /dev/null for those.
  [[nodiscard]] bool may_have_data() const noexcept { return kind_ != Kind::nothing; }
  /// Whether it may have been read since the construction.
  [[nodiscard]] bool was_read() const;

 private:
  enum class Kind : std::uint8_t { nothing, file, stream, device };

  Kind kind_ = Kind::nothing;
  std::int64_t unread_ = 0;
};

}  // namespace hotstart::exec
