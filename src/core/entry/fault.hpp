#pragma once

#include <chrono>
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

  Fault(Kind kind, const std::string& message, std::chrono::seconds retry_after = {})
      : std::runtime_error(message), kind_(kind), retry_after_(retry_after) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// For how long the server has asked to be left alone.
  [[nodiscard]] std::chrono::seconds retry_after() const noexcept { return retry_after_; }

  /// The same fault, judged or worded anew.
  [[nodiscard]] Fault as(Kind kind) const { return {kind, what(), retry_after_}; }
  [[nodiscard]] Fault saying(const std::string& message) const {
    return {kind_, message, retry_after_};
  }

 private:
  Kind kind_;
  std::chrono::seconds retry_after_;
};

}  // namespace hotstart
