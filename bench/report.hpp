#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <limits>
#include <optional>
#include <string>

namespace hotstart::bench {

/// One row of `./dev bench`. It meets its target if `ours / theirs` is at most `target`.
struct Comparison {
  std::string name;
  std::string unit;
  double ours = 0;
  std::string peer;
  double theirs = 0;
  std::optional<double> target{};  ///< None for a figure that is given only for scale.
};

/// Prints the row as one line of JSON.
inline void report(const Comparison& row) {
  fmt::print(
      R"({{"name": {:?}, "unit": {:?}, "ours": {}, "peer": {:?}, "theirs": {}, "target": {}}})"
      "\n",
      row.name, row.unit, row.ours, row.peer, row.theirs,
      row.target ? fmt::format("{}", *row.target) : "null");
  static_cast<void>(std::fflush(stdout));
}

/// Makes the compiler compute `value`, and assume that any memory may have changed.
template <class T>
inline void keep(const T& value) {
  asm volatile("" : : "r,m"(value) : "memory");
}

/// The mean nanoseconds of a call of `body`, over `calls` of them. Never inlined, so that each
/// contender's loop gets the registers to itself.
template <class Body>
[[gnu::noinline]] double time_calls(std::size_t calls, Body&& body) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t call = 0; call < calls; ++call) body();
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return spent.count() / static_cast<double>(calls);
}

/// The least figure that each of `measures` returns in `rounds` rounds. They take turns, so that a
/// busy spell of the machine falls on all alike.
template <class... Measures>
std::array<double, sizeof...(Measures)> best_of(int rounds, Measures&&... measures) {
  std::array<double, sizeof...(Measures)> best{};
  best.fill(std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round) {
    const std::array<double, sizeof...(Measures)> figures{measures()...};
    for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], figures[i]);
  }
  return best;
}

/// `best_of` for the nanoseconds of one call of each of `bodies`.
///
///     const auto [ours, theirs] = best_times(15, 10000, [&] { keep(hit()); }, [&] { keep(peer());
///     });
template <class... Bodies>
std::array<double, sizeof...(Bodies)> best_times(int rounds, std::size_t calls,
                                                 Bodies&&... bodies) {
  return best_of(rounds, [&] { return time_calls(calls, bodies); }...);
}

}  // namespace hotstart::bench
