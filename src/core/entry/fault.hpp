#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace hotstart {

/// The failure of a tier outside this machine. Its message says what was tried and why it failed,
/// and holds no secret.
class Fault : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    /// Worth another try at once: a cut connection, 409, 429, 5xx, a server that is loading.
    transient,
    /// No answer in time, or no connection. Nothing more is asked of the store for a while.
    unreachable,
    /// Denied, full or misconfigured. If it was a write, reads go on.
    refused,
    /// Only this entry is refused.
    too_large,
    /// The caller has given up, which says nothing of the store.
    interrupted,
  };

  Fault(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace hotstart
