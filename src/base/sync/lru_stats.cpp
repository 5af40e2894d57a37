#include <fmt/core.h>

#include "hotstart/lru_cache.hpp"

namespace hotstart {

double LruStats::hit_rate() const noexcept {
  return lookups == 0 ? 0 : static_cast<double>(hits) / static_cast<double>(lookups);
}

std::string LruStats::text() const {
  if (size == 0) return fmt::format("Empty, with a capacity of {}\n", capacity);
  std::string report = fmt::format(
      "Capacity: {}\nSize: {}\nCompiled: {}\nLookups: {}\nHits: {}\nHit rate: {:.1f}%\n"
      "Hits of each item, most recently used first:\n",
      capacity, size, compiles, lookups, hits, 100 * hit_rate());
  for (std::size_t rank = 0; rank < item_hits.size(); ++rank) {
    report += fmt::format("  {}: {}\n", rank, item_hits[rank]);
  }
  return report;
}

}  // namespace hotstart
