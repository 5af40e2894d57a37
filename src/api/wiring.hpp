#pragma once

#include <memory>
#include <vector>

#include "core/cache/tier_chain.hpp"
#include "core/settings/directory.hpp"
#include "insight/sinks/counters.hpp"
#include "remote/remote.hpp"

namespace hotstart::detail {

/// The tiers that the settings name, with the sinks that hear their events. This is the one place
/// that knows them all.
struct Wiring {
  /// Throws UsageError for a bad `signing_key`.
  Wiring(const settings::Config& config, const settings::DirectoryChoice& place);

  std::unique_ptr<TierChain> chain;
  std::shared_ptr<sinks::Counters> counters;
  /// One for each word of the `remote` setting.
  TierChain::Tiers outside;
};

/// `disk` may be null. Throws UsageError for a bad `signing_key`.
remote::Context remote_context(const settings::Config& config,
                               std::shared_ptr<const disk::DiskTier> disk);

}  // namespace hotstart::detail
