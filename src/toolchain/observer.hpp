#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.hpp"
#include "hotstart/cache.hpp"
#include "toolchain/clock_macros.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/toolchain.hpp"
#include "toolchain/tracer/tracer.hpp"

namespace hotstart::toolchain {

/// Throws Uncacheable if writing the outputs again would not have the command's effect.
void check_replayable(const Trace& trace);

/// Runs one compile under a tracer, and gives its result the conditions under which it is right.
/// It borrows its arguments.
class Observer {
 public:
  using Start = std::function<os::Outcome(const os::Launch&)>;

  /// `command` has its response files expanded.
  Observer(const Toolchain& toolchain, Words command, Roots& roots)
      : toolchain_(toolchain),
        command_(std::move(command)),
        roots_(roots),
        tracer_(toolchain.is_compiler) {}

  /// If not, `run` runs the command unobserved, and `trace` is for the caller to fill.
  [[nodiscard]] bool works() const noexcept { return tracer_.works(); }
  os::Outcome run(os::Launch launch, const Start& start = os::run);
  [[nodiscard]] Trace& trace() noexcept { return trace_; }

  /// Lets a result serve other places though its line information names a temporary directory.
  void share_line_info();

  // The rest is called in this order, and throws Uncacheable.

  /// Looks in what the command read for what no system call shows.
  void examine_inputs(Files& files);
  /// For each part of the result.
  void examine_output(std::string_view content, Files& files);
  void examine_output_file(const std::string& path, Files& files);
  void record(Files& files);

  /// What a lookup needs to judge those conditions. It borrows `roots`.
  static Options options_for(Options options, const Roots& roots);

 private:
  /// On another thread, digests and examines the inputs while the command runs.
  void read_ahead();
  /// Returns whether it is a text.
  bool examine_file(const std::string& path, const ClockMacros& clock);
  void examine_text(const std::string& path, std::string_view text, const ClockMacros& clock);
  void examine_script(std::string_view text);
  void note_variables(const std::string& path, std::string_view text);
  void note_programs_from_path(Files& files) const;
  void tie_by_file_names();

  const Toolchain& toolchain_;
  Words command_;
  Roots& roots_;
  Tracer tracer_;
  Trace trace_;
  /// Of those that no key has.
  std::set<std::string> mentioned_variables_;
  Words texts_;
  /// What `examine_file` said while the command ran.
  std::map<std::string, bool> examined_;
  bool shares_line_info_ = false;
  bool has_file_macro_ = false;
  bool has_source_location_ = false;
};

}  // namespace hotstart::toolchain
