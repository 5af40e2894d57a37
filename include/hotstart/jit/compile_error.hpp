#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "hotstart/detail/export.hpp"
#include "hotstart/error.hpp"

namespace hotstart::jit {

/// A compiler refused its input or was killed. `what()` is a line that says so, then `log()`.
class HOTSTART_API CompileError : public Error {
 public:
  CompileError(const std::string& summary, const std::string& log)
      : Error(summary, log),
        log_start_(log.empty() ? std::string_view(what()).size()
                               : std::string_view(what()).find('\n') + 1) {}

  /// The compiler's own messages.
  [[nodiscard]] std::string_view log() const noexcept { return what() + log_start_; }

 private:
  std::size_t log_start_;
};

}  // namespace hotstart::jit
