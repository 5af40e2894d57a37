#pragma once

#include <map>
#include <optional>
#include <string>

#include "adapters/exec/exec.hpp"
#include "adapters/exec/standard_input.hpp"
#include "base/os/file.hpp"
#include "toolchain/toolchain.hpp"
#include "toolchain/tracer/trace.hpp"

namespace hotstart::exec {

/// What can be known of a command where the system forbids tracing. A driver is asked what it
/// reads. For any other program, the request must say. It borrows that request.
class Untraced {
 public:
  /// Before the command runs, so that nothing which the questions write can replace a real output.
  /// `command` has its response files expanded. Throws Uncacheable.
  Untraced(const Request& request, const toolchain::Toolchain& toolchain, Words command);

  /// What is known before it runs.
  [[nodiscard]] const toolchain::Trace& trace() const noexcept { return trace_; }
  /// After it has run. Throws Uncacheable.
  toolchain::Trace finish();

 private:
  using States = std::map<std::string, os::Status>;

  /// Of the outputs, and of the files beside them and here whose names start as an output's or a
  /// source's does. That is how compilers name what else they write.
  [[nodiscard]] States look_around() const;
  [[nodiscard]] bool is_output(const std::string& path) const;

  const Request& request_;
  Words command_;
  toolchain::Trace trace_;
  States before_;
  StandardInput input_;
  bool takes_input_;
};

}  // namespace hotstart::exec
