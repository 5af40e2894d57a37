#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "adapters/directory/equipment.hpp"
#include "adapters/directory/packages.hpp"
#include "adapters/directory/synced_directory.hpp"
#include "base/encoding/readable.hpp"
#include "base/encoding/text.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "base/os/stand_in.hpp"
#include "cli/commands.hpp"
#include "cli/job_label.hpp"
#include "cli/terminal.hpp"
#include "core/settings/config.hpp"
#include "insight/report/recorder.hpp"
#include "insight/sinks/run_log.hpp"
#include "toolchain/preload.hpp"
#include "transfer/label_keeper.hpp"

namespace hotstart::cli {
namespace {

/// Each change of packages leaves a directory behind, and one is quickly filled again.
constexpr auto kIdleFoldersLast = std::chrono::hours(24);
constexpr std::size_t kLongestVariable = 200;

void check_variable_name(const std::string& name) {
  if (name.empty() || name.size() > kLongestVariable || !consists_of(name, "_") ||
      (name[0] >= '0' && name[0] <= '9')) {
    throw UsageError(
        "--dir takes the name of a variable, not a path or a value: --dir CUPY_CACHE_DIR");
  }
}

struct SyncedVariable {
  /// Jobs that run at once take each other's files unchecked, so they must agree on the inputs.
  /// One that does not gets a scope of its own.
  SyncedVariable(directory::Repository& store, const std::string& variable, Key scope,
                 const directory::Place& place, bool needs_proof)
      : name(variable) {
    for (const bool is_last : {false, true}) {
      folder = std::make_unique<directory::SharedFolder>(
          store, fmt::format("{}-{:.16}", variable, scope.with("salt", store.config().salt).hex()));
      inputs = std::make_unique<directory::JobInputs>(store, *folder, place);
      if (folder->alone() || inputs->suit()) break;
      folder->leave_in_order();
      if (is_last) throw Error("a job with other inputs is using its directory");
      scope = scope.with("place", place.encode());
    }
    synced = std::make_unique<directory::SyncedDirectory>(
        store, scope, folder->path(), folder.get(), needs_proof, nullptr, inputs.get());
  }

  [[nodiscard]] std::string summary() const {
    const std::size_t restored = synced->restored();
    std::string text =
        fmt::format("{}: {} file{} restored", name, restored, restored == 1 ? "" : "s");
    if (restored == 0 && !inputs->refusal().empty())
      text += fmt::format(" ({})", inputs->refusal());
    text += fmt::format(", {} published", synced->published());
    if (synced->withheld() == 0) return text;
    return fmt::format("{}, {} kept on this host{}", text, synced->withheld(),
                       synced->doubt().empty()
                           ? " for want of proof that the writer finished (see --trust-writes)"
                           : ": " + synced->doubt());
  }

  std::string name;
  std::unique_ptr<directory::SharedFolder> folder;
  std::unique_ptr<directory::JobInputs> inputs;
  std::unique_ptr<directory::SyncedDirectory> synced;
};

/// The directories of `--dir`.
class RunDirectories {
 public:
  /// Fills a directory for each variable, and sets the variable in `launch`. A directory that
  /// cannot be had is a warning.
  RunDirectories(const std::vector<std::string>& variables, const std::string& label,
                 bool trust_writes, os::Launch& launch) {
    if (variables.empty()) return;
    store_.emplace();
    const Key job("directory", {{"label", label},
                                {"host", host()},
                                {"packages", directory::installed_packages(launch.words.front())},
                                {"devices", directory::device_models()},
                                {"programs", directory::reachable_programs(launch.words)},
                                {"trust_writes", trust_writes},
                                {"inputs", "recorded"}});
    launch.inspect = [this](int pid) {
      for (SyncedVariable& variable : variables_) variable.synced->inspect(pid);
    };
    // This run may be a part of another.
    std::string logs = os::variable(toolchain::kUseLogsVariable).value_or("");
    const bool is_watched = !toolchain::preload_variables("/proc/self/exe", true).empty();
    for (const std::string& variable : std::set(variables.begin(), variables.end())) {
      try {
        if (!is_watched)
          throw Error("the library that tells what the job uses cannot be preloaded");
        const SyncedVariable& added =
            variables_.emplace_back(*store_, variable, job.with("variable", variable),
                                    directory::Place::of(launch.words), !trust_writes);
        launch.environment.push_back(fmt::format("{}={}", variable, added.folder->path()));
        logs += added.inputs->log() + '\t';
      } catch (const std::exception& error) {
        store_->warn(variable, fmt::format("{} is left as it is: {}", variable, error.what()));
      }
    }
    launch.environment.push_back(fmt::format("{}={}", toolchain::kUseLogsVariable, logs));
  }

  /// Publishes what the command has left. Unless `quiet`, says what was done.
  void finish(const os::Outcome& outcome, bool quiet) {
    if (!store_) return;
    for (SyncedVariable& variable : variables_) {
      variable.synced->finish(outcome.status == 0 ? directory::Writer::succeeded
                                                  : directory::Writer::failed);
      if (!quiet) print_message(variable.summary());
    }
    directory::remove_idle_folders(store_->config(), kIdleFoldersLast);
    // A signal that is passed on next would skip the destructors.
    variables_.clear();
    store_.reset();
  }

 private:
  /// Unset if there are no directories.
  std::optional<directory::Repository> store_;
  std::list<SyncedVariable> variables_;
};

struct RunOptions {
  bool quiet = false;
  bool trust_writes = false;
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

int report_failed_start(const os::Error& error, const std::string& program) {
  print_message(error.what());
  if (program.ends_with(".py")) print_message("for a script, use hotstart run python " + program);
  return os::status_of_failed_start(error);
}

int run(const RunOptions& options) {
  // A bad setting is an error now, and not a warning in each process.
  const settings::Config config = settings::load_config();
  std::ranges::for_each(options.directories, check_variable_name);
  os::Launch launch{.words = options.command, .inherit_input = true, .inherit_output = true};
  try {
    if (config.disable) os::become(launch);
  } catch (const os::Error& error) {
    return report_failed_start(error, options.command[0]);
  }

  report::Recorder recorder(options.command, options.label, options.trace);
  launch.environment = adapter_variables();
  if (const bool watches = !options.directories.empty();
      watches || toolchain::is_switched_on(config)) {
    toolchain::append(launch.environment, toolchain::preload_variables("/proc/self/exe", watches));
  }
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
  RunDirectories directories(options.directories, options.label, options.trust_writes, launch);
  // After the directories, or both would fetch their files.
  std::optional<transfer::LabelKeeper> keeper;
  if (run_log && !options.label.empty()) {
    keeper.emplace(config, options.label, *run_log);
  } else if (run_log && !config.remotes.empty()) {
    // The job reports a remote's faults, and nobody asked for this label.
    settings::Config quiet = config;
    if (config.log == LogLevel::warning) quiet.log = LogLevel::error;
    keeper.emplace(quiet, label_of_job(options.command), *run_log);
  }

  os::Outcome outcome;
  try {
    outcome = os::hand_over(launch);
  } catch (const os::Error& error) {
    return report_failed_start(error, options.command[0]);
  }
  directories.finish(outcome, options.quiet);
  if (keeper) keeper->finish();

  if (run_log) {
    sinks::add_to_run(run_log->read());  // This run may be a part of another.
    const auto ending = std::move(recorder).finish(config, *run_log, outcome.status);
    if (ending.failure) print_message(*ending.failure);
    const bool is_in_vain = ending.has_reached_nothing && options.directories.empty();
    if (!options.quiet) {
      print_message(ending.tally +
                    (is_in_vain ? "; no Python attached (see hotstart doctor)" : ""));
    }
  }
  if (outcome.signal != 0) os::die_by(outcome.signal);
  return outcome.status;
}

}  // namespace

Command run_command() {
  auto options = std::make_shared<RunOptions>();
  return {
      .name = "run",
      .summary = "Run a Python program so that torch, Triton, JAX and Numba compile once",
      .parameters = {{"--quiet", "Leave out the last line, of hits and time saved",
                      &options->quiet},
                     {"--dir", "A variable that names a tool's cache directory, to be kept",
                      &options->directories, "VAR"},
                     {"--trust-writes", "With --dir, publish files that may be half-written too",
                      &options->trust_writes},
                     {"--label", "Names this kind of job, to prefetch its entries", &options->label,
                      "NAME"},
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
