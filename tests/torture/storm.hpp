#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "campaign.hpp"
#include "remotes.hpp"

namespace hotstart::torture {

constexpr std::uint64_t kBudget = 48 << 20;
constexpr std::size_t kThreads = 2;
constexpr std::size_t kWorkers = 9;
constexpr std::chrono::milliseconds kLease = 300ms;
constexpr std::chrono::milliseconds kTimeout = 500ms;

constexpr Host host_of(std::size_t slot) { return kHosts.at(slot % kHosts.size()); }
/// Its place in Remotes::kNames. Each remote serves several hosts.
constexpr std::size_t remote_of(std::size_t slot) {
  return std::array<std::size_t, kWorkers>{0, 1, 0, 1, 0, 1, 0, 2, 2}.at(slot);
}

/// What the supervisor and its workers share, in memory that survives their deaths.
struct Board {
  std::atomic<bool> stop{false};
  /// Lest a kill hide a failure that has yet to reach the supervisor.
  std::atomic<bool> failed{false};
  std::atomic<std::uint64_t> operations{0};
  std::atomic<std::uint64_t> hits{0};
  std::atomic<std::uint64_t> variant_hits{0};
  std::atomic<std::uint64_t> compiles{0};
  std::atomic<std::uint64_t> traced{0};
  std::atomic<std::uint64_t> forks{0};
  std::atomic<std::uint64_t> clears{0};
  std::atomic<std::uint64_t> injected{0};
  /// When each thread began its present operation.
  std::array<std::atomic<os::Duration>, kWorkers * kThreads> began{};
};

struct Storm {
  const Site& site;
  const Remotes& remotes;
  Board& board;
};

/// The life of one worker process, until the board says stop.
void work(const Storm& storm, std::size_t slot, std::uint64_t seed);

/// Runs one command through the cache, and checks its output. That takes a process of its own.
/// `sabotage` is called just before.
void run_traced(const Storm& storm, std::size_t slot, std::mt19937_64& random,
                const std::function<void()>& sabotage);

}  // namespace hotstart::torture
