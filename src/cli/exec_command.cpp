#include <cstdio>
#include <exception>
#include <memory>

#include "adapters/exec/exec.hpp"
#include "adapters/exec/job_compiler.hpp"
#include "base/os/identity.hpp"
#include "base/os/late_output.hpp"
#include "base/os/stand_in.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "hotstart/log.hpp"

namespace hotstart::cli {
namespace {

int end_as(const os::Outcome& outcome, const std::string& note) {
  static_cast<void>(std::fwrite(outcome.err.data(), 1, outcome.err.size(), stderr));
  if (!note.empty()) print_message(note);
  try {
    print_output(outcome.out);
  } catch (const std::exception&) {
    if (outcome.status == 0) throw;  // Otherwise the command's own failure says more.
  }
  os::pass_on_late_output(outcome);
  if (outcome.signal != 0) os::die_by(outcome.signal);
  return outcome.status;
}

int run(const exec::Request& request) {
  exec::leave_preload();
  const auto [outcome, note] = exec::execute(request);
  return end_as(outcome, note);
}

}  // namespace

int run_as_compiler(const std::string& path, const std::vector<std::string>& words) {
  // Build tools take any word on a compiler's stderr for a warning of its own.
  const bool is_asked = os::environment("HOTSTART_LOG") == "debug";
  if (!is_asked) set_log_sink([](LogLevel /*level*/, std::string_view /*message*/) {});
  const auto [outcome, note] = exec::execute_for_job(path, words);
  return end_as(outcome, is_asked ? note : "");
}

Command exec_command() {
  auto request = std::make_shared<exec::Request>();
  return {
      .name = "exec",
      .summary = "Cache one compiler's command: a hit restores its output and skips it",
      .parameters = {{"--input", "A file that the command reads", &request->inputs, "FILE"},
                     {"--output", "A file that the command writes", &request->outputs, "FILE"},
                     {"--env", "A variable that affects the result", &request->variables, "VAR"},
                     {"--depfile", "A Makefile rule that the command writes, listing what it read",
                      &request->depfile, "FILE"}},
      .wrapped = &request->command,
      .run = [request] { return run(*request); },
      .examples =
          "# Compile once, whichever process or host asks\n"
          "hotstart exec -- nvcc -cubin -arch=sm_90 k.cu -o k.cubin\n"
          "# Name the files, for a system that forbids tracing\n"
          "hotstart exec --input k.ptx --output k.cubin -- ptxas -arch=sm_90 k.ptx -o k.cubin\n"};
}

}  // namespace hotstart::cli
