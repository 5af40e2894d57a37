#pragma once

#include <optional>
#include <string>

#include "base/os/helper_process.hpp"
#include "core/settings/config.hpp"
#include "insight/sinks/run_log.hpp"

namespace hotstart::transfer {

/// What `hotstart run --label` does beside its job, in a process of its own: it fetches the keys
/// of the label, and records those that the job uses. Its failures are at most warnings.
class LabelKeeper {
 public:
  /// Returns at once. Does nothing under `readonly`.
  LabelKeeper(const settings::Config& config, const std::string& label,
              const sinks::RunLog& run_log);

  /// For when the job has ended. Fetching stops at once. If the job used keys that are not yet
  /// recorded, it waits for that, for at most `timeout`.
  void finish();

 private:
  settings::Config config_;
  std::optional<os::HelperProcess> helper_;
};

}  // namespace hotstart::transfer
