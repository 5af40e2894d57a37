#include "insight/sinks/counts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace hotstart::sinks {

std::uint64_t Totals::misses() const noexcept {
  return std::accumulate(values.end() - events::kMissNames.size(), values.end(), std::uint64_t{0});
}

Stats Totals::stats() const {
  const Totals& totals = *this;
  return {.hits = totals[Counter::hits],
          .misses = misses(),
          .compiles = totals[Counter::compiles],
          .waits = totals[Counter::waits],
          .damaged = totals[counter_of(events::Miss::damaged)],
          .stale = totals[counter_of(events::Miss::stale)],
          .rejections = totals[Counter::rejected],
          .evictions = totals[Counter::evictions],
          .errors = totals[Counter::errors],
          .seconds_compiling = seconds(Counter::microseconds_compiling),
          .seconds_waiting = seconds(Counter::microseconds_waiting),
          .seconds_saved = seconds(Counter::microseconds_saved),
          .audits = totals[Counter::audits],
          .mismatches = totals[Counter::mismatches]};
}

Totals& Totals::operator+=(const Totals& other) noexcept {
  std::ranges::transform(values, other.values, values.begin(), std::plus());
  return *this;
}

Totals Counts::total() const {
  Totals sum;
  for (const auto& [account, totals] : accounts) sum += totals;
  return sum;
}

std::map<std::string, Totals> Counts::by_adapter() const {
  std::map<std::string, Totals> sums;
  for (const auto& [account, totals] : accounts) sums[account.adapter] += totals;
  return sums;
}

std::map<entry::TierKind, Totals> Counts::by_tier() const {
  std::map<entry::TierKind, Totals> sums;
  for (const auto& [account, totals] : accounts) {
    if (account.tier != entry::TierKind::none) sums[account.tier] += totals;
  }
  return sums;
}

}  // namespace hotstart::sinks
