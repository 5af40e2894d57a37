#pragma once

#include <string>
#include <string_view>

#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// What a command and all its descendants did. Paths are absolute, or from the directory in which
/// it started. Files that came and went while it ran are nowhere in here.
struct Trace {
  /// Why what it did cannot be replayed. If there is one, the rest is incomplete.
  std::string obstacle;
  /// It could not run under the tracer as it does without, and was stopped.
  bool must_run_again = false;
  /// The tracer has a daemon of the command's to serve.
  bool tracer_stays = false;
  bool asked_for_host_name = false;

  Inputs inputs;
  Words programs;
  /// The files, links and directories that it made, each directory before what is in it.
  Words outputs;
  /// Those outputs that it wrote into an older file, which so kept its mode.
  Words rewritten;
  /// Files that it changed, and whose earlier content it kept or read.
  Words updated;
  /// Files that it only appended to.
  Words appended;

  [[nodiscard]] std::string encode() const;
  /// Throws wire::Malformed.
  static Trace parse(std::string_view bytes);
};

}  // namespace hotstart::toolchain
