#pragma once

#include <string>
#include <string_view>

#include "hotstart/entry.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/tracer/trace.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::exec {

/// Tells the use logs of `run --dir` what one command used. Nothing is published while it lives.
/// Outside such a job it does nothing.
class UseReport {
 public:
  UseReport();
  UseReport(const UseReport&) = delete;
  UseReport& operator=(const UseReport&) = delete;
  ~UseReport();

  void add(const toolchain::Trace& trace);
  /// For a hit, before its outputs are restored.
  void add(const Entry& entry, const toolchain::Roots& roots);
  void add_unknown(std::string_view why);

 private:
  void add_path(toolchain::Use::Kind kind, const std::string& path);
  void add_text(toolchain::Use::Kind kind, std::string_view text);
  void send() noexcept;

  toolchain::Words logs_;
  std::string directory_;
  /// From when the command began.
  toolchain::Use head_;
  std::string unsent_;
};

}  // namespace hotstart::exec
