// What eviction costs in recompiles, on seeded traces, beside exact LRU with the same budget.
// The cache is the real one. Its clock is simulated, so that the trace can span days.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <list>
#include <random>
#include <unordered_map>
#include <vector>

#include "base/os/interceptor.hpp"
#include "base/os/scratch.hpp"
#include "core/disk/layout.hpp"
#include "hotstart/cache.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kKernels = 8000;
constexpr std::size_t kLookups = 120'000;
constexpr std::size_t kPhases = 6;

struct Kernel {
  std::size_t size;
  Seconds cost;
};

struct Trace {
  std::vector<Kernel> kernels;
  std::vector<std::size_t> lookups;
  std::uint64_t budget = 0;
};

/// Sizes and compile times are log-normal, and larger kernels take longer. Popularity follows
/// Zipf's law, and a fifth of it changes hands in each phase. The budget is a tenth of all.
Trace make_trace(unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Trace trace;
  std::vector<double> weights;
  std::vector<std::size_t> by_rank;
  for (std::size_t i = 0; i < kKernels; ++i) {
    const double bulk = normal(random);
    const auto size = static_cast<std::size_t>(16384 * std::exp(1.2 * bulk));
    trace.kernels.push_back({size, 0.3s * std::exp((0.8 * bulk) + normal(random))});
    trace.budget += size / 10;
    weights.push_back(std::pow(static_cast<double>(i + 1), -0.9));
    by_rank.push_back(i);
  }
  std::discrete_distribution<std::size_t> rank(weights.begin(), weights.end());
  for (std::size_t phase = 0; phase < kPhases; ++phase) {
    for (std::size_t i = 0; i < kKernels / 10; ++i) {
      const std::size_t one = random() % kKernels;
      std::swap(by_rank[one], by_rank[random() % kKernels]);
    }
    for (std::size_t i = 0; i < kLookups / kPhases; ++i) {
      trace.lookups.push_back(by_rank[rank(random)]);
    }
  }
  return trace;
}

/// The time of every compile but each kernel's first. `misses` looks a kernel up, and stores it.
template <class F>
double recompile_seconds(const Trace& trace, F misses) {
  std::vector<bool> seen(kKernels);
  Seconds total{};
  for (const std::size_t number : trace.lookups) {
    if (misses(number) && seen[number]) total += trace.kernels[number].cost;
    seen[number] = true;
  }
  return total.count();
}

double with_lru(const Trace& trace) {
  std::list<std::size_t> order;
  std::unordered_map<std::size_t, std::list<std::size_t>::iterator> places;
  std::uint64_t bytes = 0;
  return recompile_seconds(trace, [&](std::size_t number) {
    if (const auto found = places.find(number); found != places.end()) {
      order.splice(order.begin(), order, found->second);
      return false;
    }
    places[number] = order.insert(order.begin(), number);
    for (bytes += trace.kernels[number].size; bytes > trace.budget; order.pop_back()) {
      bytes -= trace.kernels[order.back()].size;
      places.erase(order.back());
    }
    return true;
  });
}

struct Clock final : os::Interceptor {
  std::chrono::nanoseconds clock_offset() override { return offset; }
  std::chrono::nanoseconds offset{};
};

double with_hotstart(const Trace& trace, const fs::path& dir) {
  static Clock clock;
  os::interceptor.store(&clock);
  Cache cache({.dir = dir, .max_size = trace.budget, .memory_size = 0});
  const disk::Layout layout(dir, 0);
  return recompile_seconds(trace, [&](std::size_t number) {
    clock.offset += 5s;
    const Key key("kernel", {{"number", number}});
    const Kernel& kernel = trace.kernels[number];
    const bool missed = !cache.get(key);
    if (missed) {
      cache.put(key, Files{{"out", std::string(kernel.size, 'x')}}.compile_time(
                         std::chrono::round<os::Duration>(kernel.cost)));
    }
    // The kernel stamped the file by the real clock.
    fs::last_write_time(layout.path({key.digest()}),
                        fs::file_time_type::clock::now() + clock.offset);
    return missed;
  });
}

}  // namespace
}  // namespace hotstart::bench

int main() {
  namespace bench = hotstart::bench;
  for (const unsigned seed : {1U, 2U, 3U}) {
    const hotstart::os::ScratchDirectory root;
    const bench::Trace trace = bench::make_trace(seed);
    bench::report({fmt::format("Recompile time under eviction, trace {}", seed), "s",
                   bench::with_hotstart(trace, root.path()), "exact LRU", bench::with_lru(trace),
                   0.75});
  }
}
