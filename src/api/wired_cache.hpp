#pragma once

#include <memory>
#include <string>

#include "core/cache/core.hpp"
#include "core/settings/directory.hpp"
#include "insight/sinks/counters.hpp"

namespace hotstart::detail {

struct Wiring;

/// The core, with what its sinks have to tell. It is what a Cache holds.
class WiredCache final : public CacheCore {
 public:
  /// Throws UsageError for a bad setting.
  explicit WiredCache(const Settings& settings);

  [[nodiscard]] Stats stats() const;

 private:
  explicit WiredCache(const settings::Config& config);
  WiredCache(const settings::Config& config, const settings::DirectoryChoice& place);
  WiredCache(const settings::Config& config, Wiring&& wiring);

  std::string grounds_of(const Key& key, const events::Cause& cause) override;
  std::string explain(const Key& key, const Lookup& lookup, std::string_view place) override;

  std::shared_ptr<sinks::Counters> counters_;
};

}  // namespace hotstart::detail
