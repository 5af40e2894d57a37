#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "cache/logger.hpp"
#include "disk/counters.hpp"
#include "remote/store.hpp"
#include "why/journal.hpp"

namespace hotstart::detail {

/// Where a Cache notes what happens. Work in the background may hold it for longer than the Cache.
struct Witness {
  Witness(LogLevel level, std::optional<disk::Layout> layout)
      : logger(level), counters(layout), journal(std::move(layout)) {}

  /// Counts and logs a fault of the named tier.
  void report(const std::string& tier, const std::exception& error) {
    const bool is_remote = dynamic_cast<const remote::Fault*>(&error) != nullptr;
    counters.add({.tier = is_remote ? disk::TierKind::remote : disk::TierKind::disk},
                 disk::Counter::errors);
    logger.warn_once(tier, "the cache in {} is failing: {}. Compiles go on, but may be repeated",
                     tier, error.what());
  }

  Logger logger;
  disk::Counters counters;
  why::Journal journal;
};

}  // namespace hotstart::detail
