#include "hotstart/detail/unstored.hpp"

#include <fmt/core.h>

#include "api/wired_cache.hpp"
#include "core/key/access.hpp"

namespace hotstart::detail {

void report_unstored(Cache& cache, std::string_view adapter, std::string_view why) {
  const CacheCore& core = Access::core(cache);
  if (core.config().disable) return;
  const std::string message = fmt::format("a result of {} is not stored: {}", adapter, why);
  if (core.config().require_hit) {
    throw MissError(message, "That is an error, as require_hit is set");
  }
  core.events().warn_once(message, "{}", message);
}

Entry unstored_entry(const Key& key, const Files& files) {
  return Cache({.disable = true}).put(key, files);
}

}  // namespace hotstart::detail
