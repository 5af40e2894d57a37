#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "cache/logger.hpp"
#include "disk/counters.hpp"

namespace hotstart::detail {

/// Where a Cache notes what happens. Work in the background may hold it for longer than the Cache.
struct Witness {
  Witness(LogLevel level, std::optional<disk::Layout> layout)
      : logger(level), counters(std::move(layout)) {}

  /// Counts and logs a fault of the named tier.
  void report(const std::string& tier, const std::exception& error) {
    counters.add(disk::Counter::errors);
    logger.warn_once(tier, "the cache in {} is failing: {}. Compiles go on, but may be repeated",
                     tier, error.what());
  }

  Logger logger;
  disk::Counters counters;
};

}  // namespace hotstart::detail
