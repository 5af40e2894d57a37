#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "base/os/clock.hpp"

namespace hotstart {

/// Lets a call's `on_wait` run while its thread waits for a remote, and end the call by throwing.
/// The stores see only a Fault, and the caller gets what was thrown.
class Interruption {
 public:
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// Returns `call()`, unless `on_wait`, which may be empty, has thrown meanwhile.
  template <class F>
  static auto allow(const std::function<void()>& on_wait, F call) {
    const Interruption scope(on_wait);
    auto result = call();
    if (scope.thrown_) std::rethrow_exception(scope.thrown_);
    return result;
  }

  /// For a store, again and again while it waits, and under no lock. Throws Fault.
  static void check();
  /// For whoever is about to pass over a Fault.
  static void rethrow();

 private:
  explicit Interruption(const std::function<void()>& on_wait) noexcept;

  const std::function<void()>& on_wait_;
  Interruption* outer_;
  std::optional<os::Duration> next_call_;
  std::exception_ptr thrown_;
};

}  // namespace hotstart
