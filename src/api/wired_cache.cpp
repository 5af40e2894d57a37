#include "api/wired_cache.hpp"

#include <utility>

#include "api/wiring.hpp"
#include "insight/why/explainer.hpp"

namespace hotstart::detail {

WiredCache::WiredCache(const Settings& settings) : WiredCache(settings::load_config(settings)) {}

WiredCache::WiredCache(const settings::Config& config)
    : WiredCache(config, config.disable ? settings::DirectoryChoice{}
                                        : settings::choose_directory(config, true)) {}

WiredCache::WiredCache(const settings::Config& config, const settings::DirectoryChoice& place)
    : WiredCache(config, Wiring(config, place)) {
  for (const std::string& warning : config.warnings) events().log(LogLevel::warning, "{}", warning);
  if (!place.warning.empty()) events().log(LogLevel::warning, "{}", place.warning);
}

WiredCache::WiredCache(const settings::Config& config, Wiring&& wiring)
    : CacheCore(config, std::move(wiring.chain)), counters_(std::move(wiring.counters)) {}

Stats WiredCache::stats() const {
  counters_->flush();
  Stats stats = counters_->counts().total().stats();
  if (const auto& disk = tiers().disk()) {
    const disk::Usage usage = disk::Ledger::read_total(disk->layout());
    stats.entries = usage.entries;
    stats.bytes = usage.bytes;
  } else if (const MemoryTier* const memory = tiers().memory()) {
    stats.entries = memory->entries();
    stats.bytes = memory->bytes();
  }
  return stats;
}

std::string WiredCache::grounds_of(const Key& key, const events::Cause& cause) {
  return why::Explainer(tiers().tiers()).explain(key, cause).grounds();
}

std::string WiredCache::explain(const Key& key, const Lookup& lookup, std::string_view place) {
  why::Explainer explainer(tiers().tiers());
  return lookup.blob ? explainer.explain_presence(key, place)
                     : explainer.explain(key, lookup.cause).text();
}

}  // namespace hotstart::detail
