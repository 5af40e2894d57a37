#include "cli/run_directories.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "adapters/directory/packages.hpp"
#include "adapters/directory/synced_directory.hpp"
#include "base/encoding/text.hpp"
#include "cli/terminal.hpp"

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

}  // namespace

struct SyncedVariable {
  SyncedVariable(directory::Repository& store, const std::string& variable, const Key& scope)
      : name(variable),
        folder(store,
               fmt::format("{}-{:.16}", variable, scope.with("salt", store.config().salt).hex())),
        synced(store, scope, folder.path(), &folder) {}

  std::string name;
  directory::SharedFolder folder;
  directory::SyncedDirectory synced;
};

struct RunDirectories::State {
  directory::Repository store;
  std::list<SyncedVariable> variables;
};

void RunDirectories::check_names(const std::vector<std::string>& variables) {
  std::ranges::for_each(variables, check_variable_name);
}

RunDirectories::RunDirectories(const std::vector<std::string>& variables, const std::string& label,
                               os::Launch& launch) {
  if (variables.empty()) return;
  state_ = std::make_unique<State>();
  const Key job("directory", {{"label", label},
                              {"host", host()},
                              {"packages", directory::installed_packages(launch.words.front())}});
  for (const std::string& variable : std::set(variables.begin(), variables.end())) {
    try {
      const SyncedVariable& added =
          state_->variables.emplace_back(state_->store, variable, job.with("variable", variable));
      launch.environment.push_back(fmt::format("{}={}", variable, added.folder.path()));
    } catch (const std::exception& error) {
      state_->store.warn(variable, fmt::format("{} is left as it is: {}", variable, error.what()));
    }
  }
}

RunDirectories::~RunDirectories() = default;

void RunDirectories::finish(const os::Outcome& outcome, bool quiet) {
  if (!state_) return;
  for (SyncedVariable& variable : state_->variables) {
    variable.synced.finish(outcome.status == 0 ? directory::Writer::succeeded
                                               : directory::Writer::failed);
    if (quiet) continue;
    const std::size_t restored = variable.synced.restored();
    print_message(fmt::format("{}: {} file{} restored, {} published", variable.name, restored,
                              restored == 1 ? "" : "s", variable.synced.published()));
  }
  directory::remove_idle_folders(state_->store.config(), kIdleFoldersLast);
  state_.reset();  // A signal that is passed on next would skip the destructors.
}

}  // namespace hotstart::cli
