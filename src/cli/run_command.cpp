#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/encoding/readable.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/stand_in.hpp"
#include "cli/commands.hpp"
#include "cli/run_directories.hpp"
#include "cli/terminal.hpp"
#include "core/settings/config.hpp"
#include "insight/report/recorder.hpp"
#include "insight/sinks/run_log.hpp"
#include "transfer/label_keeper.hpp"

namespace hotstart::cli {
namespace {

struct RunOptions {
  bool quiet = false;
  std::string label;
  std::string trace;
  std::vector<std::string> directories;
  std::vector<std::string> command;
};

/// The directory of the sitecustomize.py that switches the adapters on.
std::optional<std::string> find_startup_directory() {
  std::error_code ignored;
  const auto root = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "..";
  // In a wheel; in a build tree or an installation.
  for (const char* place : {"_install/startup", "share/hotstart/startup"}) {
    std::string directory = (root / place).lexically_normal();
    if (std::filesystem::exists(directory + "/sitecustomize.py", ignored)) return directory;
  }
  return std::nullopt;
}

/// The same variables as python/hotstart/_install/inheritance.py sets.
std::vector<std::string> adapter_variables() {
  const auto startup = find_startup_directory();
  if (!startup) {
    print_message(
        "running without the cache: share/hotstart/startup/sitecustomize.py is missing beside this "
        "program's directory; install Hotstart again");
    return {};
  }
  if (startup->find(':') != std::string::npos) {
    print_message(
        fmt::format("running without the cache: PYTHONPATH cannot hold the colon in {}", *startup));
    return {};
  }
  const auto users_path = os::environment("PYTHONPATH");
  return {"_HOTSTART_ADAPTERS=*", "PYTHONPATH=" + *startup + (users_path ? ":" + *users_path : "")};
}

void print_summary(const sinks::RunCounts& counts) {
  print_message(fmt::format("{}, {}, {} saved", counted(counts.hits, "hit"),
                            counted(counts.compiles, "compile"), readable_duration(counts.saved)));
}

int report_failed_start(const os::Error& error) {
  print_message(error.what());
  return os::status_of_failed_start(error);
}

int run(const RunOptions& options) {
  // A bad setting is an error now, and not a warning in each process.
  const settings::Config config = settings::load_config();
  RunDirectories::check_names(options.directories);
  os::Launch launch{.words = options.command, .inherit_input = true, .inherit_output = true};
  try {
    if (config.disable) os::become(launch);
  } catch (const os::Error& error) {
    return report_failed_start(error);
  }

  report::Recorder recorder(options.command, options.label, options.trace);
  launch.environment = adapter_variables();
  if (!options.label.empty()) launch.environment.push_back("_HOTSTART_LABEL=" + options.label);
  std::optional<sinks::RunLog> run_log;
  try {
    run_log.emplace();
    launch.environment.push_back(
        fmt::format("{}={}", sinks::RunLog::kVariable, run_log->address()));
    run_log->take_own_events();  // A label is to name the files of --dir too.
  } catch (const os::Error& error) {
    print_message(fmt::format("hits will not be counted: {}", error.what()));
  }
  RunDirectories directories(options.directories, options.label, launch);
  // After the directories, or both would fetch their files.
  std::optional<transfer::LabelKeeper> keeper;
  if (run_log && !options.label.empty()) keeper.emplace(config, options.label, *run_log);

  os::Outcome outcome;
  try {
    outcome = os::hand_over(launch);
  } catch (const os::Error& error) {
    return report_failed_start(error);
  }
  directories.finish(outcome, options.quiet);
  if (keeper) keeper->finish();

  if (run_log) {
    const sinks::RunCounts counts = run_log->read();
    sinks::add_to_run(counts);  // This run may be a part of another.
    if (const auto failure = std::move(recorder).finish(config, *run_log, outcome.status)) {
      print_message(*failure);
    }
    if (!options.quiet) print_summary(counts);
  }
  if (outcome.signal != 0) os::die_by(outcome.signal);
  return outcome.status;
}

}  // namespace

Command run_command() {
  auto options = std::make_shared<RunOptions>();
  return {.name = "run",
          .summary = "Run a Python program so that torch, Triton, JAX and Numba compile once",
          .parameters = {{"--quiet", "Leave out the last line, of hits and time saved",
                          &options->quiet},
                         {"--dir", "A variable that names a tool's cache directory, to be kept",
                          &options->directories, "VAR"},
                         {"--label", "Names this kind of job, to prefetch its entries",
                          &options->label, "NAME"},
                         {"--trace", "Write each compile, wait and fetch there, for Perfetto",
                          &options->trace, "FILE"}},
          .wrapped = &options->command,
          .run = [options] { return run(*options); },
          .examples =
              "# Cache what a training script compiles\n"
              "hotstart run -- python train.py\n"
              "# Let one rank compile each kernel while the others wait for it\n"
              "hotstart run -- torchrun --nproc-per-node 8 train.py\n"
              "# Keep another tool's cache directory\n"
              "hotstart run --dir POCL_CACHE_DIR -- ./simulate\n"};
}

}  // namespace hotstart::cli
