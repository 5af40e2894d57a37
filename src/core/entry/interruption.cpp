#include "core/entry/interruption.hpp"

#include <chrono>
#include <utility>

#include "core/entry/fault.hpp"

namespace hotstart {
namespace {

/// A remote that answers in this time has not been waited for.
constexpr os::Duration kPromptAnswer = std::chrono::milliseconds(500);
constexpr os::Duration kOnWaitInterval = std::chrono::milliseconds(50);

constinit thread_local Interruption* innermost = nullptr;

}  // namespace

Interruption::Interruption(const std::function<void()>& on_wait) noexcept
    : on_wait_(on_wait), outer_(std::exchange(innermost, this)) {}

Interruption::~Interruption() { innermost = outer_; }

void Interruption::check() {
  Interruption* const scope = innermost;
  if (scope == nullptr || !scope->on_wait_) return;
  const os::Duration now = os::monotonic_now();
  if (!scope->next_call_) scope->next_call_ = now + kPromptAnswer;
  if (now < *scope->next_call_) return;
  scope->next_call_ = now + kOnWaitInterval;
  try {
    if (!scope->thrown_) return scope->on_wait_();
  } catch (...) {
    scope->thrown_ = std::current_exception();
    if (!scope->thrown_) throw;  // The thread is being cancelled.
  }
  throw Fault(Fault::Kind::interrupted, "the caller has stopped waiting");
}

void Interruption::rethrow() {
  if (innermost != nullptr && innermost->thrown_) std::rethrow_exception(innermost->thrown_);
}

}  // namespace hotstart
