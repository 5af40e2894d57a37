#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "base/os/interceptor.hpp"

namespace hotstart::test {

/// Takes over the OS seam while it lives. Children forked meanwhile inherit its state.
class Faults {
 public:
  /// Returns the errno with which a call fails, or 0.
  using Rule = std::function<int(os::Call call, std::string_view path)>;

  Faults();
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;
  ~Faults();

  /// Replaces the rule before it. It may run on any thread.
  void set_rule(Rule rule);
  /// Fails every such call whose path contains `part`.
  void fail(os::Call call, int error, const std::string& part = {});
  void heal() { set_rule({}); }

  void advance_clocks(std::chrono::nanoseconds time);
  /// These hold for caches that are opened afterwards.
  void pretend_network();
  void pretend_writers_clocks();
  void pretend_noexec(const std::string& below);

 private:
  class Seam;

  Seam& seam_;
};

}  // namespace hotstart::test
